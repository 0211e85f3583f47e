"""A decoder plugin for pydicom, so that imagecodecs reads the JPEG kinds that Pillow cannot."""

from functools import cache
from typing import Any

import imagecodecs
import numpy as np
from pydicom import pixels, uid

NAME = "segtool"
# pydicom asks a plugin for this, and for `is_available`.
DECODER_DEPENDENCIES = dict.fromkeys(
    (
        uid.JPEGExtended12Bit,
        uid.JPEGLossless,
        uid.JPEGLosslessSV1,
        uid.JPEGLSLossless,
        uid.JPEGLSNearLossless,
        uid.JPEG2000Lossless,
        uid.JPEG2000,
        uid.HTJ2KLossless,
        uid.HTJ2KLosslessRPCL,
        uid.HTJ2K,
    ),
    ("imagecodecs",),
)


def is_available(syntax: str) -> bool:
    """Tell whether this plugin decodes a transfer syntax."""
    return syntax in DECODER_DEPENDENCIES


@cache
def plugin_for(syntax: str) -> str:
    """Return the name of the plugin to ask pydicom for. An empty one leaves the choice to it."""
    if not is_available(syntax):
        return ""
    pixels.get_decoder(syntax).add_plugin(NAME, (__name__, decode_frame.__name__))
    return NAME


def decode_frame(encoded: bytes, runner: Any) -> bytearray:
    """Return the samples as they are stored. pydicom then corrects their sign and their colours."""
    syntax = runner.transfer_syntax
    if syntax in uid.JPEGLSTransferSyntaxes:
        values = imagecodecs.jpegls_decode(encoded)
    elif syntax in uid.JPEG2000TransferSyntaxes:
        values = imagecodecs.jpeg2k_decode(encoded)
    else:
        space = "RGB" if runner.samples_per_pixel == 3 else None  # The same in and out: no change.
        values = imagecodecs.jpeg8_decode(encoded, colorspace=space, outcolorspace=space)
    if values.ndim == 3 and values.shape[2] != runner.samples_per_pixel:  # Stored plane by plane.
        values = np.moveaxis(values, 0, 2)
    if runner.samples_per_pixel > 1:
        runner.set_option("planar_configuration", 0)
    runner.set_option("bits_allocated", 8 * values.itemsize)
    return bytearray(values.tobytes())
