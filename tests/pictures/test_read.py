import io
import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms, PngImagePlugin

from muslin import MuslinError
from muslin.pictures import encode_picture, read_grey, read_labels, read_native, read_rgb

QUARTERS = np.kron(
    np.array([[(200, 30, 30), (30, 160, 60)], [(40, 60, 190), (240, 230, 220)]], np.uint8),
    np.ones((16, 24, 1), np.uint8),
)


def saved(image, kind, **options):
    file = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(file, kind, **options)
    return file.getvalue()


def middles(pixels):
    return pixels[8::16, 12::24].astype(int)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF"])
@pytest.mark.parametrize("mode", ["RGB", "P", "CMYK"])
def test_each_format_and_mode_gives_the_same_colours(kind, mode):
    if (mode == "CMYK" and kind not in ("JPEG", "TIFF")) or (mode, kind) == ("P", "JPEG"):
        mode = "RGB"
    image = Image.fromarray(QUARTERS).convert(mode, palette=Image.Palette.ADAPTIVE)
    assert (
        abs(
            middles(
                read_rgb(
                    saved(image, kind, quality=95) if kind in ("JPEG", "WEBP", "AVIF") else saved(image, kind)
                )
            )
            - middles(QUARTERS)
        ).max()
        <= 4
    )


def test_heic_from_a_phone_opens(request):
    assert abs(middles(read_rgb(request.path.with_name("quarters.heic"))) - middles(QUARTERS)).max() <= 4


# What the camera stored, for each EXIF orientation of the upright picture (TIFF 6.0, tag 274).
STORED = {
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.swapaxes(0, 1),
    6: np.rot90,
    7: lambda a: np.rot90(a, 2).swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", STORED)
def test_a_rotated_photo_comes_upright(kind, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    upright = read_rgb(saved(STORED[orientation](QUARTERS), kind, exif=exif))
    assert upright.shape == QUARTERS.shape
    assert abs(middles(upright) - middles(QUARTERS)).max() <= 8


def test_a_colour_profile_is_applied():
    # sRGB's own profile with its red and blue primaries swapped.
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    assert (
        abs(read_rgb(saved(QUARTERS, "PNG", icc_profile=swapped)).astype(int) - QUARTERS[..., ::-1]).max()
        <= 2
    )


def test_a_broken_profile_reads_as_srgb():
    assert (read_rgb(saved(QUARTERS, "PNG", icc_profile=b"not a profile")) == QUARTERS).all()


def test_transparency_is_laid_on_white():
    pixels = np.array([[(0, 0, 0, 0), (0, 0, 0, 255), (0, 0, 0, 128)]], np.uint8)
    assert read_grey(saved(pixels, "PNG")).tolist() == [[255, 0, 127]]
    palette = Image.fromarray(np.array([[0, 1]], np.uint8)).convert("P")
    assert read_grey(saved(palette, "PNG", transparency=0)).tolist() == [[255, 1]]


def test_one_bit_and_sixteen_bit_pictures_span_the_whole_range():
    assert read_grey(saved(Image.fromarray(np.array([[False, True]])), "PNG")).tolist() == [[0, 255]]
    assert read_grey(saved(np.array([[0, 32896, 65535]], np.uint16), "PNG")).tolist() == [[0, 128, 255]]


@given(
    st.integers(1, 40),
    st.integers(1, 40),
    st.sampled_from([(), (3,), (4,)]),
    st.sampled_from([np.uint8, np.uint16]),
    st.sampled_from([".png", ".tif"]),
)
def test_what_is_written_reads_back_in_its_own_kind(height, width, channels, dtype, suffix):
    pixels = np.random.default_rng(height).integers(
        0, np.iinfo(dtype).max * 0.9, (height, width, *channels), dtype
    )
    content = encode_picture(pixels, suffix)
    assert content == encode_picture(pixels.copy(), suffix)
    np.testing.assert_array_equal(read_native(content), pixels, strict=True)


def test_a_path_bytes_an_image_and_an_array_agree(tmp_path):
    path = tmp_path / "Ткань 布.PNG"
    path.write_bytes(saved(QUARTERS, "PNG"))
    for source in (path, str(path), path.read_bytes(), Image.open(path), QUARTERS, QUARTERS / 255):
        assert (read_rgb(source) == QUARTERS).all()


@given(st.sampled_from(["JPEG", "PNG", "WEBP", "TIFF", "BMP"]), st.floats(0, 0.9))
def test_a_cut_off_file_is_refused_in_one_line(kind, share):
    content = saved(np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8), kind)
    with pytest.raises(MuslinError, match=r"^[^\n]*(cut off|not a picture)[^\n]*$"):
        read_rgb(content[: int(share * len(content))])


@pytest.mark.filterwarnings("ignore")
@given(st.sampled_from(["JPEG", "PNG", "WEBP", "TIFF", "BMP"]), st.integers(0, 2**16))
def test_a_damaged_file_gives_a_picture_or_a_message(kind, seed):
    content, rng = np.frombuffer(saved(QUARTERS, kind), np.uint8).copy(), np.random.default_rng(seed)
    content[rng.integers(min(len(content), 300), size=3)] = rng.integers(256, size=3)
    try:
        assert read_rgb(content.tobytes()).shape[2] == 3
    except MuslinError as error:
        assert "\n" not in str(error)


def claiming(width, height):
    content = bytearray(cv2.imencode(".png", np.zeros((1, 1), np.uint8))[1])
    content[16:24] = struct.pack(">II", width, height)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    return bytes(content)


@pytest.mark.parametrize("side", [16_000, 100_000])
def test_a_picture_past_the_limit_is_refused_from_its_header(side):
    with pytest.raises(MuslinError, match="250 megapixels"):
        read_rgb(claiming(side, side))


def test_a_200_megapixel_phone_photo_is_within_the_limit():
    photo = cv2.imencode(".jpg", np.full((12240, 16320), 90, np.uint8))[1].tobytes()
    assert read_rgb(photo, enough=1000).shape == (1530, 2040, 3)


@pytest.mark.parametrize("array", [np.zeros((3, 8, 8)), np.zeros(5), np.zeros((0, 4)), np.array([["a"]])])
def test_an_array_of_the_wrong_shape_is_explained(array):
    with pytest.raises(MuslinError, match="height x width"):
        read_rgb(array)


def test_a_tiff_stack_is_refused_but_a_preview_page_is_not():
    page = Image.fromarray(QUARTERS)
    with pytest.raises(MuslinError, match="stack"):
        read_rgb(saved(page, "TIFF", save_all=True, append_images=[page]))
    assert (read_rgb(saved(page, "TIFF", save_all=True, append_images=[page.reduce(4)])) == QUARTERS).all()


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("bits", [10, 12, 14, 16])
@pytest.mark.parametrize("pixels", [QUARTERS, QUARTERS[..., 0]])
def test_a_sensors_bits_in_a_sixteen_bit_file_span_the_whole_range(pixels, bits, suffix):
    deep = np.rint(pixels / 255 * (2**bits - 1)).astype(np.uint16)
    assert (read_rgb(encode_picture(deep, suffix)) == read_rgb(pixels)).all()
    assert (read_native(encode_picture(deep, suffix)) == deep).all()


def test_a_dark_sixteen_bit_picture_stays_dark():
    assert (read_rgb(encode_picture(QUARTERS.astype(np.uint16) // 16 * 257)) == QUARTERS // 16).all()


# Half of the light is level 188 in sRGB, and a grey card's 18% is 118.
@pytest.mark.parametrize(
    ("gamma", "stored", "shown"),
    [
        (1, np.uint8([[128, 46]]), [188, 118]),
        (1, np.uint16([[32896, 11796]]), [188, 118]),
        (1, np.uint8([[[128] * 3, [46] * 3]]), [188, 118]),
        (0.45455, np.uint8([[128, 46]]), [128, 46]),
    ],
)
def test_a_pngs_gamma_is_applied_to_pictures_but_not_to_numbers(gamma, stored, shown):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", struct.pack(">I", round(gamma * 100_000)))
    content = saved(stored, "PNG", pnginfo=chunks)
    assert read_grey(content).tolist() == [shown]
    assert (read_native(content) == stored).all()


def test_a_palette_label_map_gives_its_class_numbers():
    labels = Image.fromarray(np.uint8([[0, 1, 2]]))
    labels.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0])
    assert read_labels(saved(labels, "PNG")).tolist() == [[0, 1, 2]]
    with pytest.raises(MuslinError, match="whole number"):
        read_labels(saved(QUARTERS, "PNG"))


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P", "1", "I;16"])
@pytest.mark.parametrize("read", [read_rgb, read_native])
def test_reading_in_strips_changes_nothing(monkeypatch, mode, read):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (37, 20, 4), np.uint8))
    content = saved((noise.convert("L") if mode == "I;16" else noise).convert(mode), "PNG")
    whole = read(content)
    monkeypatch.setattr("muslin.pictures.read._STRIP_PIXELS", 100)
    np.testing.assert_array_equal(read(content), whole, strict=True)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak from /proc")
def test_a_large_transparent_picture_takes_little_more_than_its_own_memory(tmp_path):
    cv2.imwrite(tmp_path / "a.png", np.full((6000, 6000, 4), 128, np.uint8))
    script = """
import re, sys
from muslin.pictures import read_rgb
peak = lambda: 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
before = peak()
pixels = read_rgb(sys.argv[1], enough=1000)
print(len(pixels), pixels[-1, -1, 0], (peak() - before) / 6000**2)
"""
    side, level, bytes_a_pixel = subprocess.check_output(
        [sys.executable, "-c", script, tmp_path / "a.png"]
    ).split()
    assert (int(side), int(level)) == (1000, 191) and float(bytes_a_pixel) < 7
