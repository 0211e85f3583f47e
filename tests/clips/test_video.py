"""Videos, as PyAV writes them. These run where segtool[video] is installed."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from examples import iou, load
from moving import frame_of, pretend, red
from numpy.testing import assert_array_equal

from segtool.core.errors import InputError
from segtool.io.clips.read import open_clip

av = pytest.importorskip("av")


def save_video(path, frames, codec="h264", times=None, **options):
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, 25, {"g": "7"})
        stream.height, stream.width = frames[0].shape[:2]
        for k, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.pts = times[k] if times else k
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def decoded(path):
    with av.open(str(path)) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def noise(count):
    return list(np.random.default_rng(0).integers(0, 255, (count, 48, 64, 3), np.uint8))


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp4", "h264"),
        ("a.mkv", "h264"),
        ("a.avi", "h264"),
        ("a.avi", "mpeg4"),
        ("a.ts", "h264"),
        ("a.mpg", "mpeg2video"),
        ("http:a.MOV", "h264"),
    ],
)
def test_frames_are_the_same_in_any_order(tmp_path, name, codec):
    save_video(tmp_path / name, noise(45), codec)
    clip, expected = open_clip(tmp_path / name), decoded(tmp_path / name)
    assert (len(clip), clip.damage, clip.seconds[25]) == (45, "", pytest.approx(1))
    for k in [0, 1, 44, 43, 20, 3, 40, 7, 6, 0]:
        assert_array_equal(clip.frame(k).pixels, expected[k])


def with_matrix(path, corner):
    """Write the track's matrix, which ISO 14496-12 puts 40 bytes into its header."""
    content = bytearray(Path(path).read_bytes())
    start = content.index(b"tkhd") + 44
    a, b, c, d = (value << 16 for value in corner)
    content[start : start + 20] = np.array([a, b, 0, c, d], ">i4").tobytes()
    Path(path).write_bytes(content)


@pytest.mark.parametrize(
    "corner",
    [
        (0, 1, -1, 0),
        (0, -1, 1, 0),
        (-1, 0, 0, -1),
        (-1, 0, 0, 1),
        (1, 0, 0, -1),
        (0, 1, 1, 0),
        (0, -1, -1, 0),
    ],
)
def test_a_phones_video_is_read_upright(tmp_path, corner):
    save_video(tmp_path / "a.mp4", noise(2))
    stored = decoded(tmp_path / "a.mp4")[0]
    with_matrix(tmp_path / "a.mp4", corner)
    a, b, c, d = corner
    y, x = np.indices(stored.shape[:2])
    across, down = a * x + c * y, b * x + d * y  # The standard's own formula.
    shown = open_clip(tmp_path / "a.mp4").frame(0).pixels
    assert_array_equal(shown[down - down.min(), across - across.min()], stored)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_a_video_that_is_cut_short_says_so_after_its_whole_frames(tmp_path, name):
    path = tmp_path / name
    save_video(path, noise(60), **{"movflags": "faststart"} if "mp4" in name else {})
    whole = decoded(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    clip = open_clip(path)
    assert 15 < len(clip) < 35 and "damaged or cut short" in clip.damage
    for k in range(len(clip))[-4:]:
        assert_array_equal(clip.frame(k).pixels, whole[k])


@pytest.mark.parametrize("content", [b"", b"no video", b"ffconcat version 1.0\nfile real.mp4\n"])
def test_what_is_no_video_is_refused_and_no_playlist_is_followed(tmp_path, content):
    save_video(tmp_path / "real.mp4", noise(2))
    (tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        open_clip(tmp_path / "a.mp4")


@pytest.mark.parametrize("film", ["film.mp4", "film.webm"])
def test_a_video_goes_to_masks_a_film_and_a_table_with_its_own_times(run, monkeypatch, film):
    pretend(monkeypatch)
    save_video("in.mp4", [frame_of(k) for k in range(4)], times=[0, 1, 5, 6])
    run("track", "in.mp4", "--point", "43,30", "--frame", 3, "-o", "out", "--overlay", film)
    assert min(iou(load(f"out/in_00000{k + 1}.png") > 0, red(k)) for k in range(4)) > 0.85
    assert np.shape(decoded(film)) == (4, 96, 128, 3)
    run("measure", "out", "--images", "in.mp4", "-o", "t.csv")
    rows = list(csv.DictReader(Path("t.csv").read_text().splitlines()))
    assert [float(row["seconds"]) for row in rows] == [0, 0.04, 0.2, 0.24]
    assert min(float(row["mean_1"]) for row in rows) > 190
    run("export", "out", "--images", "in.mp4", "--format", "coco", "-o", "coco.json")
    assert [each["frame"] for each in json.loads(Path("coco.json").read_text())["images"]] == [
        1,
        2,
        3,
        4,
    ]
    run("export", "out", "--images", "in.mp4", "--format", "yolo", "-o", "yolo")
    assert_array_equal(load("yolo/images/train/in_000002.png"), decoded("in.mp4")[1])


def test_a_damaged_video_is_tracked_as_far_as_it_goes_and_fails(run, monkeypatch):
    pretend(monkeypatch)
    frames = [frame_of(k % 6) for k in range(24)]
    save_video("in.mp4", frames, movflags="faststart")
    Path("in.mp4").write_bytes(
        Path("in.mp4").read_bytes()[: Path("in.mp4").stat().st_size * 2 // 3]
    )
    result = run("track", "in.mp4", "--point", "25,30", "-o", "out", status=1)
    count = len(list(Path("out").iterdir()))
    assert count > 3 and f"cut short after frame {count}" in result.err
    assert "track" in run("segment", "in.mp4", "--point", "25,30", "-o", "m.png", status=1).err
