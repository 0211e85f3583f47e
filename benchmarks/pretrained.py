"""--pretrained sam2 beside plain SAM 2.1, both run live. It needs segtool[deep].

    python -m benchmarks.pretrained DATA --cache FOLDER

The two share each image's encoding through the cache (5 GB). Times are taken without it.
"""

import argparse
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.accuracy import ours, run
from benchmarks.measuring import print_table, timed
from benchmarks.plain_sam import cached_encoder, plain_sam
from segtool.pretrained import sam
from training import sets, variations

TOOLS = {"Plain SAM 2.1": plain_sam, "`--pretrained sam2`": ours(pretrained="sam2")}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cache", type=Path, required=True)
    given = parser.parse_args()
    data = {name: sets.load(given.data, name) for name in sets.FOLDERS}
    rng = np.random.default_rng(7)
    scans = [variations.phantom(rng) for _ in range(20)]
    rows = []
    with patch.object(sam, "encode", cached_encoder(given.cache)):
        for name, tool in TOOLS.items():
            means = [run(tool, cases)[0].mean() for cases in data.values()]
            rows.append([name, *means, np.mean(means), run(tool, scans)[0].mean()])
    print_table(["", *data, "Mean", "Made-up scans"], rows)
    rows = []
    for name in ("weizmann", "graz"):
        cases = data[name][:: len(data[name]) // 5]
        plain, fused = np.sum(
            [[timed(t, c.image, c.scribbles)[1] for t in TOOLS.values()] for c in cases], 0
        )
        rows.append(
            [
                f"{name}, {len(cases)} images",
                plain / len(cases),
                fused / len(cases),
                f"{fused / plain:.2f}",
            ]
        )
    print_table(["Seconds an image", *TOOLS, "Ratio"], rows)
