"""The demo's picture. It is drawn and encoded here, so that the demo runs with no plotting library."""

import struct
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

ORIGINALS = """
 ##  ###  ###  ### ### #  #  ##  #    ###
#  # #  #  #  #     #  ## # #  # #   #
#  # ###   #  # ##  #  # ## #### #    ##
#  # # #   #  #  #  #  #  # #  # #      #
 ##  #  # ###  ### ### #  # #  # ### ###
"""
RECONSTRUCTIONS = """
###  ###  ###  ##  #  #  ### ### ###  #  #  ### ### ###  ##  #  #  ###
#  # #   #    #  # ## # #     #  #  # #  # #     #   #  #  # ## # #
###  ### #    #  # # ##  ##   #  ###  #  # #     #   #  #  # # ##  ##
# #  #   #    #  # #  #    #  #  # #  #  # #     #   #  #  # #  #    #
#  # ###  ###  ##  #  # ###   #  #  #  ##   ###  #  ###  ##  #  # ###
"""
NEW_SAMPLES = """
#  # ### #   #    ###  ##  #   # ###  #   ###  ###
## # #   #   #   #    #  # ## ## #  # #   #   #
# ## ### # # #    ##  #### # # # ###  #   ###  ##
#  # #   ## ##      # #  # #   # #    #   #      #
#  # ### #   #   ###  #  # #   # #    ### ### ###
"""

_MARGIN, _IMAGE_ZOOM, _CAPTION_ZOOM = 8, 6, 2


def _enlarged(ink: NDArray[Any], zoom: int) -> NDArray[Any]:
    """With a margin above and to the left."""
    return np.pad(np.kron(ink, np.ones((zoom, zoom))), (_MARGIN, 0))


def _caption(lettering: str) -> NDArray[Any]:
    lines = lettering.strip("\n").splitlines()
    marks = np.array([list(line.ljust(max(map(len, lines)))) for line in lines])
    return np.pad(_enlarged(marks == "#", _CAPTION_ZOOM), ((_MARGIN, 0), (0, 0)))


def draw(sections: Sequence[tuple[str, NDArray[Any]]], columns: int) -> NDArray[np.uint8]:
    """Each caption above its images, which go from 0 for paper to 1 for ink, `columns` to a row."""
    strips = []
    for lettering, images in sections:
        strips.append(_caption(lettering))
        for row in images.reshape(-1, columns, *images.shape[1:]):
            strips.append(np.hstack([_enlarged(image, _IMAGE_ZOOM) for image in row]))
    width = max(strip.shape[1] for strip in strips)
    ink = np.vstack([np.pad(strip, ((0, 0), (0, width - strip.shape[1]))) for strip in strips])
    grey: NDArray[np.uint8] = np.rint(255 * (1 - np.pad(ink, (0, _MARGIN)))).astype(np.uint8)
    return grey


def encode_png(grey: NDArray[np.uint8]) -> bytes:
    """An 8-bit greyscale PNG file."""

    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    height, width = grey.shape
    header = struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    rows = zlib.compress(np.pad(grey, ((0, 0), (1, 0))).tobytes())  # a 0 before each: it is not filtered
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")
