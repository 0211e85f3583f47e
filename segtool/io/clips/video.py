"""Read a video with PyAV, upright and frame by frame."""

import itertools
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from segtool.core.errors import InputError, missing_extra
from segtool.core.image import Image
from segtool.core.limits import MAX_FRAMES, check_size
from segtool.io.clips.clip import Clip, frame_name
from segtool.io.images.decoded import upright
from segtool.io.names import stem_of
from segtool.io.reading import kept_for_last_file, reading

# FFmpeg goes by a file's content. A playlist under a video's name would have it fetch other files.
_OPTIONS = {
    "protocol_whitelist": "file",
    "format_whitelist": "asf,avi,flv,gif,matroska,mov,mpeg,mpegts,mpegvideo,mxf,ogg",
}
# The EXIF orientation that does what a display matrix does, by the signs of its first 2 x 2.
_ORIENTATIONS = {
    (-1, 0, 0, 1): 2,
    (-1, 0, 0, -1): 3,
    (1, 0, 0, -1): 4,
    (0, 1, 1, 0): 5,
    (0, 1, -1, 0): 6,
    (0, -1, -1, 0): 7,
    (0, -1, 1, 0): 8,
}
_NEAR_FRAMES = 30  # Up to so many frames ahead, decoding on is quicker than seeking.
_MISSING_SECONDS = 0.5  # A file whose packets end so long before its stated end is cut short.


def video_library() -> Any:
    """Return PyAV, or raise how to install it."""
    try:
        import av
    except ImportError:
        raise missing_extra("A video", "video") from None
    return av


@kept_for_last_file
def open_video(path: Path) -> Clip:
    """Decode it once, since only that shows how many frames it has, and whether they are whole."""
    stamps: list[int | None] = []
    seconds: list[float | None] = []
    damage = ""
    try:
        with reading(path):
            for frame in _whole_frames(path):
                stamps.append(frame.pts)
                seconds.append(frame.time)
    except _DamageError as error:
        damage = f"{path} is damaged or cut short after frame {len(stamps)} ({error}); "
        damage += "save or download it again."
    if not stamps:
        raise InputError(f"{path} is damaged, or holds no video; save or download it again.")
    times = sorted(each for each in seconds if each is not None)  # AVI's are in decoding order.
    has_times = len(times) == len(seconds)
    seconds = [round(times[k] - times[0], 6) if has_times else None for k in range(len(seconds))]
    known = [stamp for stamp in stamps if stamp is not None]
    can_seek = len(known) == len(stamps) and all(a < b for a, b in itertools.pairwise(known))
    reader = _Reader(path, known if can_seek else None)
    names = [frame_name(stem_of(path), index) for index in range(len(stamps))]
    return Clip(path, names, [path] * len(names), seconds, reader.read, damage=damage)


class _DamageError(InputError):
    """The frames so far are good, and the next is not."""


def _opened(path: Path) -> tuple[Any, Any]:
    """Return the container and its main stream. An absolute path cannot pass for an address."""
    container = video_library().open(
        str(path.absolute()), options=_OPTIONS, metadata_errors="ignore"
    )
    stream = container.streams.best("video")
    if stream is None:
        container.close()
        raise InputError(f"{path} holds no video.")
    stream.codec_context.options = {"err_detect": "explode"}  # Or it would paint over damage.
    return container, stream


def _whole_frames(path: Path) -> Iterator[Any]:
    av = video_library()
    container, stream = _opened(path)
    with closing(container):
        check_size(path, (stream.height or 1, stream.width or 1), 3)
        count = 0
        end = 0.0
        try:
            for packet in container.demux():
                if packet.pts is not None:
                    end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
                for frame in packet.decode() if packet.stream is stream else ():
                    if frame.is_corrupt:
                        raise _DamageError("a frame has errors")
                    count += 1
                    if count > MAX_FRAMES:
                        raise InputError(f"{path} has over {MAX_FRAMES:,} frames; cut it shorter.")
                    yield frame
        except av.FFmpegError as error:
            raise _DamageError(error.strerror) from error
        stated = (container.duration or 0) / av.time_base
        if end and end < stated - _MISSING_SECONDS:
            raise _DamageError(f"it ends at {end:.1f} of {stated:.1f} seconds")


class _Reader:
    """It decodes on from the last frame, or seeks by the frames' `stamps` if they have any."""

    def __init__(self, path: Path, stamps: list[int] | None) -> None:
        self._path = path
        self._stamps = stamps
        self._frames: Iterator[Any] = iter(())
        self._next = -1 - _NEAR_FRAMES

    def read(self, index: int) -> Image:
        is_near = self._stamps is None or index < self._next + _NEAR_FRAMES
        with reading(self._path):
            if not (0 <= self._next <= index and is_near):
                self._frames = self._frames_from(index)
                self._next = index
            frame = next(itertools.islice(self._frames, index - self._next, None))
            self._next = index + 1
            pixels = upright(frame.to_ndarray(format="rgb24"), _orientation_of(frame))
        return Image(np.ascontiguousarray(pixels), f"{self._path}, frame {index + 1}")

    def _frames_from(self, index: int) -> Iterator[Any]:
        if self._stamps is not None and index:
            stamp = self._stamps[index]
            container, stream = _opened(self._path)
            with closing(container):
                container.seek(stamp, stream=stream)
                frames = itertools.dropwhile(
                    lambda each: each.pts < stamp, container.decode(stream)
                )
                first = _first_of(frames)
                if first is not None and first.pts == stamp:  # Not every container has an index.
                    yield first
                    yield from frames
                    return
        yield from itertools.islice(_whole_frames(self._path), index, None)


def _first_of(frames: Iterator[Any]) -> Any:
    """Return None if a seek has landed where decoding cannot start."""
    try:
        return next(frames, None)
    except video_library().FFmpegError:
        return None


def _orientation_of(frame: Any) -> int:
    """Phones store their frames as the sensor lies, with a matrix that turns them."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return 1
    corner = np.frombuffer(matrix, np.int32)[[0, 1, 3, 4]]
    return _ORIENTATIONS.get(tuple(np.rint(corner / np.abs(corner).max(initial=1)).tolist()), 1)
