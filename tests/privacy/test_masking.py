import io

import numpy as np
import pytest
from PIL import Image

from lab.screens.privacy.masking import mask


def picture(width, height, mode="RGB"):
    noise = np.random.default_rng(0).integers(1, 256, (height, width, 4), dtype=np.uint8)
    file = io.BytesIO()
    Image.fromarray(noise).convert(mode).save(file, "PNG")
    return file.getvalue()


def pixels(png):
    return np.array(Image.open(io.BytesIO(png)).convert("RGBA"))


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L"])
@pytest.mark.parametrize(("scale", "screen"), [(1, (40, 80)), (3, (40, 80)), (2, (80, 40))])
def test_the_box_is_opaque_and_every_other_pixel_is_kept(mode, scale, screen):
    png = picture(screen[0] * scale, screen[1] * scale, mode)
    expected = pixels(png)
    expected[17 * scale : 28 * scale, 7 * scale : 33 * scale] = (0, 0, 0, 255)
    assert np.array_equal(pixels(mask(png, iter([(10, 20, 20, 5)]), *screen)), expected)


def test_boxes_are_clipped_to_the_screen():
    png = picture(40, 80)
    expected = pixels(png)
    expected[:8, :8] = (0, 0, 0, 255)
    boxes = [(-10, -10, 15, 15), (0, -500, 40, 20), (0, 900, 40, 20), (1e300, 0, 0, 0)]
    assert np.array_equal(pixels(mask(png, boxes, 40, 80)), expected)


@pytest.mark.parametrize(
    ("png", "screen"),
    [
        (picture(80, 40), (40, 80)),
        (picture(40, 80), (0, 0)),
        (b"junk", (40, 80)),
        (picture(40, 80)[:99], (40, 80)),
    ],
    ids=["turned", "no size", "not a picture", "cut off"],
)
def test_there_is_no_picture_if_the_boxes_cannot_be_placed(png, screen):
    assert mask(png, [(1, 1, 5, 5)], *screen) is None


def test_a_picture_with_nothing_to_hide_is_passed_through():
    png = picture(40, 80)
    assert mask(png, [], 40, 80) is png
