"""The demo's picture."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

_SIDE, _MARGIN, _CAPTION_HEIGHT, _FONT_SIZE = 48, 8, 26, 15
_STEP = _SIDE + _MARGIN


def draw(sections: Mapping[str, NDArray[Any]], columns: int) -> Image.Image:
    """Each caption above its square images, which go from 0 for paper to 1 for ink, `columns` to a row."""
    heights = [_CAPTION_HEIGHT + math.ceil(len(images) / columns) * _STEP for images in sections.values()]
    picture = Image.new("L", (_MARGIN + columns * _STEP, _MARGIN + sum(heights)), "white")
    top = _MARGIN
    for (caption, images), height in zip(sections.items(), heights, strict=True):
        ImageDraw.Draw(picture).text((_MARGIN, top), caption, "black", font_size=_FONT_SIZE)
        for index, ink in enumerate(images):
            row, column = divmod(index, columns)
            tile = Image.fromarray(np.rint(255 * (1 - ink)).astype(np.uint8))
            corner = _MARGIN + column * _STEP, top + _CAPTION_HEIGHT + row * _STEP
            picture.paste(tile.resize((_SIDE, _SIDE), Image.Resampling.NEAREST), corner)
        top += height
    return picture
