"""Write pictures as a video or a GIF, one at a time."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO

import numpy as np
import PIL.Image
from PIL import GifImagePlugin

from segtool.core.arrays import Array
from segtool.io.atomic import replacing
from segtool.io.clips.video import video_library

# Each suffix's container, and the codec that browsers play in it.
_VIDEO_FORMATS = {".mp4": ("mp4", "h264"), ".webm": ("webm", "libvpx-vp9")}
FILM_SUFFIXES = (*_VIDEO_FORMATS, ".gif")
_GIF_SIDE = 640  # Pixels. A GIF hardly compresses.
_MIN_GIF_MILLISECONDS = 20  # Browsers show a shorter frame for a tenth of a second.
_EXACT_RATES = 1001  # As a denominator, it holds 29.97.


def check_can_write(path: Path) -> None:
    """Raise now if a library is lacking."""
    if path.suffix.lower() in _VIDEO_FORMATS:
        video_library()


def write_film(path: Path, pictures: Iterable[Array], rate: float) -> None:
    """Write (H, W, 3) uint8 pictures, so many a second."""
    with replacing(path) as file:
        if path.suffix.lower() in _VIDEO_FORMATS:
            _write_video(file, pictures, rate, *_VIDEO_FORMATS[path.suffix.lower()])
        else:
            _write_gif(file, pictures, rate)


def _write_gif(file: BinaryIO, pictures: Iterable[Array], rate: float) -> None:
    """Pillow's `save` would hold all frames in memory."""
    duration = max(1000 / rate, _MIN_GIF_MILLISECONDS)
    for index, pixels in enumerate(pictures):
        picture = PIL.Image.fromarray(pixels)
        picture.thumbnail((_GIF_SIDE, _GIF_SIDE))
        picture = picture.quantize(method=PIL.Image.Quantize.FASTOCTREE)
        if index == 0:
            file.writelines(GifImagePlugin.getheader(picture, info={"loop": 0})[0])
        file.writelines(
            GifImagePlugin.getdata(picture, duration=duration, include_color_table=True)
        )
    file.write(b";")


def _write_video(
    file: BinaryIO, pictures: Iterable[Array], rate: float, kind: str, codec: str
) -> None:
    av = video_library()
    with av.open(file, "w", kind) as container:
        stream = container.add_stream(codec, Fraction(rate).limit_denominator(_EXACT_RATES))
        for index, pixels in enumerate(pictures):
            # Colour is stored for squares of four pixels.
            even = np.pad(pixels, [(0, side % 2) for side in pixels.shape[:2]] + [(0, 0)], "edge")
            if index == 0:
                stream.height, stream.width = even.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(even, "rgb24")))
        container.mux(stream.encode())
