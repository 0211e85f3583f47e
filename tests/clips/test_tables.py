"""`measure` and `export` on stacks in time that other programs wrote."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from moving import blue, pretend, red
from scans import dicom_of, save_dicom

LABELS = np.array([5 * red(k) + 2 * blue(k) * (k != 1) for k in range(3)], np.uint8)
VALUES = np.array([np.full(LABELS.shape[1:], 100 * k) for k in range(3)], np.uint16)


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


@pytest.mark.parametrize(
    ("kind", "said", "seconds"),
    [
        ("imagej", {"finterval": 1.5}, ["0.0", "1.5", "3.0"]),
        ("imagej", {"finterval": 250, "tunit": "ms"}, ["0.0", "0.25", "0.5"]),
        ("imagej", {"finterval": 1, "tunit": "hr"}, ["0.0", "3600.0", "7200.0"]),
        ("imagej", {"finterval": 1, "tunit": "frame"}, [None] * 3),
        ("imagej", {"fps": 7}, [None] * 3),
        ("ome", {"TimeIncrement": 2, "TimeIncrementUnit": "min"}, ["0.0", "120.0", "240.0"]),
        ("ome", {"Plane": {"DeltaT": [4.0, 5.0, 9.0]}}, ["0.0", "1.0", "5.0"]),
        ("ome", {}, [None] * 3),
    ],
)
def test_each_frame_has_its_rows_and_the_seconds_that_the_image_states(run, kind, said, seconds):
    tifffile.imwrite("image.tif", VALUES, **{kind: True}, metadata={"axes": "TYX", **said})
    tifffile.imwrite("labels.tif", LABELS, imagej=True, metadata={"axes": "ZYX"})
    call = ["labels.tif", "--images", "image.tif", "--labels", "instances"]
    run("measure", *call, "-o", "t.csv", "--summary", "s.csv", "--jobs", 1)
    rows = rows_of("t.csv")
    seen = [(row["image"], row["frame"], row["number"], row["mean_1"]) for row in rows]
    wanted = [(1, 5), (1, 2), (2, 5), (3, 5), (3, 2)]
    assert seen == [("image", f"{k}", f"{n}", f"{100.0 * (k - 1)}") for k, n in wanted]
    assert float(rows[0]["area"]) == red(0).sum()
    summary = rows_of("s.csv")
    assert [row["count"] for row in summary] == ["2", "1", "2"]
    assert [row.get("seconds") for row in summary] == seconds


def test_a_stack_in_time_is_exported_frame_by_frame(run):
    for name, values in (("image.tif", VALUES), ("labels.tif", LABELS)):
        tifffile.imwrite(name, values, imagej=True, metadata={"axes": "TYX"})
    call = ["export", "labels.tif", "--images", "image.tif", "--labels", "instances", "--format"]
    run(*call, "coco", "-o", "coco.json")
    coco = json.loads(Path("coco.json").read_text())
    assert [each["frame"] for each in coco["images"]] == [1, 2, 3]
    assert [each["track_id"] for each in coco["annotations"]] == [5, 2, 5, 5, 2]
    run(*call, "geojson", "-o", "all.geojson")
    features = json.loads(Path("all.geojson").read_text())["features"]
    assert [each["properties"]["frame"] for each in features] == [1, 1, 2, 3, 3]
    run(*call, "yolo", "-o", "yolo")
    assert len(Path("yolo/labels/train/image_000002.txt").read_text().splitlines()) == 1
    assert "is a clip" in run(*call, "labelme", "-o", "shapes", status=1).err


@pytest.mark.parametrize("kind", ["FrameTime", "FrameTimeVector", "nrrd"])
def test_a_cine_loop_is_tracked_and_measured_in_its_own_times(run, monkeypatch, kind):
    nrrd = pytest.importorskip("nrrd")
    pretend(monkeypatch)
    values = np.uint16(100 + 900 * (LABELS == 5))
    name = "loop.nrrd" if kind == "nrrd" else "loop.dcm"
    if kind == "nrrd":
        header = {"kinds": ["space", "space", "time"], "spacings": [1, 1.5, 40]}
        nrrd.write(name, values, header | {"units": ["mm", "mm", "ms"]}, index_order="C")
    else:
        file = dicom_of(values, **{kind: 40 if kind == "FrameTime" else [0, 40, 40]})
        del file.ImageOrientationPatient, file.ImagePositionPatient
        save_dicom(name, file)
    run("track", name, "--point", "25,30", "-o", "out")
    for images in ([], ["--images", name]):
        run("measure", "out/loop.tif", *images, "-o", "t.csv", "--jobs", 1)
        rows = rows_of("t.csv")
        assert [row["seconds"] for row in rows] == ["0.0", "0.04", "0.08"]
        assert float(rows[2]["area_mm2"]) == pytest.approx(1.5 * red(2).sum(), rel=0.1)
    call = ["segment", name, "--point", "25,30,0", "--pretrained", "sam2", "-o", "m.tif"]
    monkeypatch.setattr("segtool.workflows.task.load_models", lambda *_: None)
    assert "segtool track" in run(*call, status=1).err
