import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from recorder.errors import BadImage, BadStore
from recorder.frames import frame_hash
from recorder.store import Store
from recorder.verify import verify
from tests.recorder.samples import count, encode, picture, record, screen, start, step, tap


def pixels_of(png, mode="RGB"):
    return np.asarray(Image.open(io.BytesIO(png)).convert("RGBA").convert(mode))


def keep(store, png):
    return store.steps(record(store, [screen(0, png=png)]))[0].after.frame


def stored_bytes(store):
    return store.database.value(
        "SELECT (SELECT total(length(data)) FROM strips) + (SELECT total(length(layout)) FROM frames)"
    )


@pytest.mark.slow
def test_real_frames_take_a_sixth_of_their_pngs_and_lose_nothing(shared, tmp_path):
    path = tmp_path / "simlab.db"
    pngs = [file.read_bytes() for file in sorted((shared / "data/frames").glob("*.png"))]
    Store.open(path, create=True).close()
    empty = path.stat().st_size
    with Store.open(path) as store:
        frames = []
        for png in pngs:
            before = stored_bytes(store)
            frames.append(keep(store, png))
            assert stored_bytes(store) - before <= len(png)
    assert path.stat().st_size - empty <= sum(map(len, pngs)) / 6
    with Store.open(path, readonly=True) as store:
        for png, frame in list(zip(pngs, frames, strict=True))[5::6]:
            assert np.array_equal(pixels_of(store.png(frame)), pixels_of(png))


@pytest.mark.fault("artifact-bloat")
def test_a_thousand_steps_over_ten_screens_store_ten_images(store):
    screens = [screen(number) for number in range(10)]
    record(store, screens * 100)
    counts = [count(store, table) for table in ("steps", "screens", "trees", "frames", "strips")]
    assert counts == [1000, 10, 10, 10, 10]


def test_equal_pixels_are_one_frame_however_they_were_encoded(store):
    opaque = np.dstack([picture(0), np.full((80, 40), 255, np.uint8)])
    pngs = [encode(picture(0)), encode(picture(0), compress_level=9), encode(opaque)]
    assert {keep(store, png) for png in pngs} == {frame_hash(pngs[0])}
    assert count(store, "strips") == 1


def test_rows_that_only_scrolled_are_not_stored_again(store):
    page = np.random.default_rng(0).integers(0, 16, (420, 100, 3), np.uint8)
    keep(store, encode(page[:400]))
    first = stored_bytes(store)
    frame = keep(store, encode(page[20:]))
    assert stored_bytes(store) - first < first / 10
    assert np.array_equal(store.pixels(frame), page[20:])


@settings(suppress_health_check=list(HealthCheck))
@given(st.lists(st.integers(0, 40), min_size=1, max_size=60), st.sampled_from([1, 40]))
def test_any_arrangement_of_rows_comes_back_exactly(store, order, width):
    pixels = picture(0)[order, :width]
    assert np.array_equal(store.pixels(keep(store, encode(pixels))), pixels)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGBA"])
def test_every_kind_of_png_is_lossless_and_takes_no_more_than_itself(store, mode):
    output = io.BytesIO()
    Image.fromarray(np.dstack([picture(1), picture(2)[:, :, 0]])).convert(mode).save(output, "PNG")
    png = output.getvalue()
    frame = keep(store, png)
    assert np.array_equal(pixels_of(store.png(frame), "RGBA"), pixels_of(png, "RGBA"))
    assert np.array_equal(store.pixels(frame), pixels_of(png))
    assert stored_bytes(store) <= len(png)
    assert verify(store).problems == []


def test_sixteen_bit_screenshots_keep_every_bit(store):
    deep = picture(0).astype(np.uint16) << 8
    pngs = [cv2.imencode(".png", pixels)[1].tobytes() for pixels in (deep, deep + 1)]
    frames = [keep(store, png) for png in pngs]
    assert [store.png(frame) for frame in frames] == pngs
    assert np.array_equal(store.pixels(frames[1]), picture(0)[:, :, ::-1])


def test_a_photo_is_kept_whole_so_that_it_comes_back_quickly(store):
    png = encode(np.random.default_rng(0).integers(0, 64, (800, 700, 3), np.uint8))
    assert len(store.png(keep(store, png))) == stored_bytes(store) <= len(png)


def claiming(width, height):
    png = screen(0).png
    header = b"IHDR" + struct.pack(">II", width, height) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


@pytest.mark.parametrize(
    ("png", "message"),
    [
        (b"<html>", "not a PNG"),
        (screen(0).png[:-500], "cut short"),
        (claiming(60_000, 60_000), "too large"),
        (claiming(5000, 5000), "too large"),
    ],
    ids=["html", "cut", "huge", "large"],
)
def test_a_bad_image_is_refused_and_records_no_intent(store, png, message):
    recording = store.begin_session(start())
    store.warm(png)
    with pytest.raises(BadImage, match=message):
        recording.intent(tap(screen(0, png=png)))
    assert store.steps(recording.id) == []


def test_warming_writes_nothing(store):
    for number in range(20):
        store.warm(screen(number).png)
    frame = keep(store, screen(19).png)
    store.close()
    with Store.open(store.path) as reopened:
        assert [count(reopened, table) for table in ("strips", "frames", "pngs")] == [1, 1, 1]
        assert np.array_equal(reopened.pixels(frame), picture(19))
        with pytest.raises(BadStore, match="no screenshot"):
            reopened.png(frame_hash(screen(18).png))


def test_rows_that_were_rolled_back_are_not_built_on(store):
    recording = store.begin_session(start())
    with pytest.raises(KeyboardInterrupt), store.transaction():
        step(recording, None, screen(0))
        raise KeyboardInterrupt
    with Store.open(store.path) as neighbour:
        keep(neighbour, encode(255 - picture(5)))
    step(recording, None, screen(1))
    assert verify(store).problems == []
