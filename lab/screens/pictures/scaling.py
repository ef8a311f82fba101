"""Screenshots in the unit that targets use: one pixel for each point."""

from io import BytesIO

from PIL import Image


def in_points(png: bytes, longest_side: float) -> Image.Image:
    image = Image.open(BytesIO(png)).convert("RGB")
    scale = max(max(image.size) / (longest_side or max(image.size)), 1.0)
    if scale.is_integer():
        return image.reduce(int(scale))
    return image.resize((round(image.width / scale), round(image.height / scale)), Image.Resampling.LANCZOS)


def as_png(image: Image.Image) -> bytes:
    encoded = BytesIO()
    image.save(encoded, "PNG", compress_level=3)
    return encoded.getvalue()
