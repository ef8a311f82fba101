"""Pictures as H.264 in MP4, which is what browsers and pull requests play."""

import io
from collections.abc import Iterable
from fractions import Fraction

from PIL import Image, ImageOps

from lab.errors import BadInput, install_command

try:
    import av
except ImportError:
    raise BadInput(f"A video needs PyAV, which is not installed. Run: {install_command('video')}") from None

FRAME_MS = 100


def mp4(images: Iterable[Image.Image], durations: Iterable[int], size: tuple[int, int]) -> bytes:
    """`durations` are in milliseconds. The frame rate is constant, since some players need that."""
    output, even = io.BytesIO(), (size[0] + size[0] % 2, size[1] + size[1] % 2)
    with av.open(output, "w", format="mp4") as container:
        stream = container.add_stream("libx264", 1000 // FRAME_MS, {"preset": "veryfast", "crf": "24"})
        assert isinstance(stream, av.VideoStream)
        (stream.width, stream.height), stream.pix_fmt, number = even, "yuv420p", 0
        for image, ms in zip(images, durations, strict=True):
            frame = av.VideoFrame.from_image(ImageOps.pad(image, even)).reformat(format="yuv420p")  # type: ignore[no-untyped-call]
            for _ in range(max(round(ms / FRAME_MS), 1)):
                frame.pts, frame.time_base, number = number, Fraction(FRAME_MS, 1000), number + 1
                container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return output.getvalue()
