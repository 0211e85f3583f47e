"""Tables: segtool.classify and the command."""

import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_iris

import segtool
from segtool.methods.table import METHODS

TABLE = """name,width,height,kind,truth
"a, 007",1.50,1.0,small,small
b,1.25,1.5,,small
c,1.0,1.25,,large
d,9.5,8.0,große,große
e,9.0,8.5,,große
f,8.5,9.25,,
"""
FILLED = TABLE.replace("1.5,,", "1.5,small,").replace("1.25,,", "1.25,small,")
FILLED = FILLED.replace("8.5,,", "8.5,große,").replace("9.25,,", "9.25,große,")
CLASSIFY = ["classify", "in.csv", "--label", "kind", "-o", "out.csv"]


@pytest.mark.parametrize("method", METHODS)
def test_every_method_learns_iris(method):
    samples, truth = load_iris(return_X_y=True)
    names = np.array(["setosa", "versicolor", "virginica"])[truth]
    given = [name if k % 10 == 0 else None for k, name in enumerate(names)]
    result = segtool.classify(samples, given, method=method)
    assert result.classes == ("setosa", "versicolor", "virginica")
    assert (result.labels[::10] == names[::10]).all()
    assert (result.labels == names).mean() > 0.87


@pytest.mark.parametrize("blank", [-1, np.nan, None, ""])
@pytest.mark.parametrize("classes", [(4, 9), ("a", "b")])
def test_the_usual_blanks_mean_no_label(blank, classes):
    result = segtool.classify([[0], [0.1], [5], [5.1]], [classes[0], blank, classes[1], blank])
    assert result.labels.tolist() == [classes[0], classes[0], classes[1], classes[1]]


@pytest.mark.parametrize(
    "respell",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",", "\t"),
        lambda text: "\n" + text + ",,,,\n\n",
        lambda text: text.replace("width,height,kind", " width , height , KIND "),
        lambda text: "Survey of 2020\n\n" + text,
        lambda text: re.sub(r"(?m)^(\w+),([^,]+)", r'"\1","\2"', text).rstrip(),
        lambda text: text.replace("\nb,", '\n"b""\n,' + "x" * 140_000 + '",'),
        lambda text: text + "Total,30.75,29.5,,\n",
        lambda text: text + "Summe,30.75,29.5,alle,\n",
        lambda text: text + "Total,,29.5,,\n",
    ],
    ids=[
        "plain",
        "excel",
        "european",
        "tabs",
        "blank rows",
        "spaces",
        "title",
        "quotes",
        "long cell",
        "total",
        "sums",
        "partial total",
    ],
)
def test_only_the_empty_labels_change(run, respell):
    Path("in.csv").write_bytes(respell(TABLE).encode())
    report = run(*CLASSIFY, "--truth-column", "truth", "--json").json
    assert Path("out.csv").read_bytes() == respell(FILLED).encode()
    assert (report["accuracy"], report["columns"]) == (2 / 3, ["width", "height"])


@pytest.mark.parametrize(
    "content, cause",
    [
        (TABLE.encode("cp1252"), "CSV UTF-8"),
        (TABLE.encode("utf-16"), "CSV UTF-8"),
        (TABLE.replace("9.0", "").encode(), "row 6 of column 'width' is empty"),
        (TABLE.replace("9.0", "n/a").encode(), "'n/a', not a plain number"),
        (TABLE.replace("9.0", '"1,234"').encode(), "decimals or thousands"),
        (TABLE.replace("1.5,,", "1.5,NA,").encode(), "--unlabelled 'NA'"),
        (TABLE.replace("große", "small").encode(), "1 class"),
        (TABLE.replace("kind", "Sort").encode(), "no column named 'kind'"),
        (TABLE.replace("height", "kind").encode(), "several columns"),
        (TABLE.replace('"a, 007"', "a, 007").encode(), "row 2 has more cells"),
        (b"", "no rows"),
    ],
)
def test_an_unclear_table_names_its_cause(run, content, cause):
    Path("in.csv").write_bytes(content)
    assert cause in run(*CLASSIFY, status=1).err
    assert not Path("out.csv").exists()


def test_truth_and_excluded_columns_are_not_learned_from(run):
    Path("in.csv").write_text(
        ",id,x,kind,truth\n0,1,0,1,1\n1,900,1,NA,2\n2,901,9,2,2\n3,2,8,NA,1\n"
    )
    options = ["--truth-column", "truth", "--exclude", "id", "--unlabelled", "NA", "--json"]
    report = run(*CLASSIFY, *options).json
    assert (report["columns"], report["accuracy"]) == (["x"], 0)


def test_short_rows_and_names_that_need_quotes_are_filled(run):
    Path("in.csv").write_text('x,note,kind\n0,,"a,b"\n1\n9,,c\n8,,""\n')
    run(*CLASSIFY)
    assert Path("out.csv").read_text() == 'x,note,kind\n0,,"a,b"\n1,,"a,b"\n9,,c\n8,,"c"\n'


def test_spellings_of_one_name_are_one_class_or_are_pointed_out(run):
    labels = ["caf\u00e9", "cafe\u0301", "cat", "Cat", ""]
    Path("in.csv").write_text(
        "x,kind\n" + "".join(f"{k},{v}\n" for k, v in enumerate(labels)), "utf-8"
    )
    result = run(*CLASSIFY, "--json")
    assert (result.json["classes"], "'Cat' and 'cat'" in result.err) == (
        ["Cat", "caf\u00e9", "cat"],
        True,
    )
    with pytest.warns(UserWarning, match="two classes"):
        assert len(segtool.classify(np.arange(5)[:, None], labels).classes) == 3


def test_blanks_that_numpy_made_text_are_blanks():
    found = segtool.classify([[0], [0.1], [5], [5.1]], np.array(["a", np.nan, "b", -1]))
    assert found.labels.tolist() == ["a", "a", "b", "b"]


@pytest.mark.parametrize("count, dimensions", [(30, 2), (100, 2), (30, 6)])
def test_the_default_parts_many_clusters(count, dimensions):
    rng, truth = np.random.default_rng(0), np.arange(20 * count) % count
    centres = 8.0 * np.column_stack([np.arange(count) // 10, np.arange(count) % 10])
    samples = np.pad(centres, [(0, 0), (0, dimensions - 2)])[truth] + rng.normal(
        0, 0.5, (len(truth), dimensions)
    )
    found = segtool.classify(samples, np.where(np.arange(len(truth)) < count, truth, -1))
    assert (found.labels == truth).all()


@pytest.mark.parametrize("method", ["lgc", "lnp"])
@pytest.mark.parametrize("rows", [5000, 7000])
def test_labels_reach_the_far_end_of_a_long_chain(method, rows):
    labels = np.full(rows, -1)
    labels[[0, -1]] = 0, 1
    found = segtool.classify(
        np.arange(rows)[:, None],
        labels,
        method=method,
        settings={"graph.neighbors": 2, f"{method}.alpha": 0.9},
    )
    assert ((found.labels == 1) != (np.arange(rows) >= rows // 2)).sum() <= 2
