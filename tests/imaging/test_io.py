import csv
import re
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps

from bench.errors import InputError
from bench.imaging.io import (
    MAX_PIXELS,
    Picture,
    check_writable,
    list_pictures,
    read_picture,
    read_size,
    write_picture,
)

FORMS = Path(__file__).parents[1] / "fixtures" / "image_forms"
ROWS = list(csv.DictReader((FORMS / "expected.csv").read_text(encoding="utf-8").splitlines()))
READABLE = {row["file"]: row["reads_as"] for row in ROWS if row["reads_as"]}
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
GREY = SRGB[:16] + b"GRAY" + SRGB[20:]

# pytest discards the warning filters that the reader sets.
pytestmark = pytest.mark.filterwarnings("ignore:::PIL.Image", "ignore:::PIL.TiffImagePlugin")


def noise(*shape, dtype=np.uint8):
    return np.random.default_rng(shape).integers(0, np.iinfo(dtype).max, shape, dtype)


def same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


@pytest.mark.parametrize("name", READABLE)
def test_every_form_reads_as_its_clean_copy(name, capfd):
    expected = np.asarray(Image.open(FORMS / READABLE[name]))
    levels = read_picture(FORMS / name).levels
    assert levels.shape == expected.shape
    assert np.abs(levels - expected.astype(float)).max() <= (2 if name == "cmyk.jpg" else 0)
    assert read_size(FORMS / name) == expected.shape[:2]
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    "name", [row["file"] for row in ROWS if not row["reads_as"]] + ["absent.png", "expected.csv"]
)
def test_bad_files_are_refused_by_name(name, capfd):
    with pytest.raises(InputError, match=re.escape(name)):
        read_picture(FORMS / name)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    "name", ["bitmap.bmp", "lzw.tif", "lossless.webp", "rgb16.png", "rgb16.tif", "cmyk.jpg"]
)
def test_a_file_cut_anywhere_is_refused_quietly(name, tmp_path, capfd):
    content = (FORMS / name).read_bytes()
    for length in (3, 20, 60, 200, len(content) // 2, len(content) * 9 // 10):
        (tmp_path / name).write_bytes(content[:length])
        with pytest.raises(InputError, match=re.escape(name)):
            read_picture(tmp_path / name)
    assert capfd.readouterr().err == ""


def test_threads_read_the_same_pixels():
    paths = [FORMS / name for name in READABLE] * 2
    with ThreadPoolExecutor(4) as pool:
        for path, picture in zip(paths, pool.map(read_picture, paths), strict=True):
            same(picture.pixels, read_picture(path).pixels)


def test_bridge_has_one_channel(data_dir):
    assert read_picture(data_dir / "Set14" / "bridge.bmp").pixels.shape == (512, 512)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_sixteen_bits_agree_with_opencv_both_ways(tmp_path, suffix, channels):
    path, stored = tmp_path / f"a{suffix}", noise(9, 14, channels, dtype=np.uint16).squeeze()
    cv2.imwrite(str(path), stored)
    picture = read_picture(path)
    same(picture.pixels, stored if channels == 1 else stored[..., 2::-1])
    same(picture.levels, picture.pixels / 257)
    write_picture(path, picture)
    same(cv2.imread(str(path), cv2.IMREAD_UNCHANGED), stored)


@pytest.mark.parametrize("options", [{}, {"compression": "zlib"}, {"tile": (16, 16)}, {"rowsperstrip": 4}])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("shape", [(20, 35), (20, 35, 3)])
def test_sixteen_bit_tiff_layouts(tmp_path, shape, order, options):
    pixels = noise(*shape, dtype=np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", pixels, byteorder=order, extratags=[(274, "H", 1, 6)], **options)
    same(read_picture(tmp_path / "a.tif").pixels, np.rot90(pixels, -1))


@pytest.mark.parametrize(
    ("pixels", "options"),
    [
        (np.zeros((5, 6), np.float32), {}),
        (np.zeros((5, 6), np.int16), {}),
        (np.zeros((3, 5, 6), np.uint16), {"photometric": "rgb", "planarconfig": "separate"}),
    ],
)
def test_tiffs_that_would_be_misread_are_refused(tmp_path, pixels, options):
    tifffile.imwrite(tmp_path / "a.tif", pixels, **options)
    with pytest.raises(InputError, match=r"a\.tif: this \d+-bit TIFF"):
        read_picture(tmp_path / "a.tif")


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".webp", ".tif"])
def test_every_orientation_comes_upright(tmp_path, suffix):
    path, plain, image = tmp_path / f"a{suffix}", tmp_path / f"b{suffix}", Image.fromarray(noise(6, 10, 3))
    image.save(plain)
    for orientation in range(10):
        stored = Image.fromarray(read_picture(plain).pixels)
        stored.getexif()[274] = orientation
        image.save(path, exif=stored.getexif())
        expected = np.asarray(ImageOps.exif_transpose(stored))
        same(read_picture(path).pixels, expected)
        assert read_size(path) == expected.shape[:2]


def test_broken_exif_is_ignored(tmp_path):
    Image.fromarray(noise(6, 10)).save(tmp_path / "a.png", exif=b"Exif\0\0not a TIFF header")
    same(read_picture(tmp_path / "a.png").pixels, noise(6, 10))


@pytest.mark.parametrize(("mode", "dtype"), [("L", np.uint8), ("P", np.uint8), ("I;16", np.uint16)])
def test_a_transparent_colour_becomes_alpha(tmp_path, mode, dtype):
    pixels = np.array([[0, 7, 9]], dtype)
    Image.fromarray(pixels).convert(mode).save(tmp_path / "a.png", transparency=7)
    picture = read_picture(tmp_path / "a.png")
    same(picture.pixels, pixels)
    same(picture.alpha, np.array([[1, 0, 1]], dtype) * np.iinfo(dtype).max)


def test_a_profile_for_other_pixels_is_dropped(tmp_path):
    Image.fromarray(noise(4, 4, 3)).convert("CMYK").save(tmp_path / "a.jpg", icc_profile=SRGB)
    assert read_picture(tmp_path / "a.jpg").profile is None


@pytest.mark.parametrize("side", [13_000, 60_000])
@pytest.mark.parametrize("read", [read_picture, read_size])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, read, side):
    header = chunk(b"IHDR", struct.pack(">IIBBxxx", side, side, 8, 2))
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", b""))
    with pytest.raises(
        InputError, match=rf"a\.png: larger than the limit of {MAX_PIXELS // 10**6} megapixels"
    ):
        read(tmp_path / "a.png")


def test_the_size_needs_only_the_header():
    assert read_size(FORMS / "truncated.png") == Image.open(FORMS / "truncated.png").size[::-1]


@pytest.mark.parametrize("alpha", [False, True])
@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("suffix", [".png", ".TIF", ".webp"])
def test_a_lossless_format_keeps_everything_or_refuses(tmp_path, suffix, dtype, colour, alpha):
    path, deep = tmp_path / f"a{suffix}", dtype is np.uint16
    picture = Picture(
        noise(9, 14, 3, dtype=dtype) if colour else noise(14, 9, dtype=dtype).T,
        noise(9, 14, dtype=dtype) // 64 * 64 if alpha else None,
        SRGB if colour else GREY,
    )
    if (suffix == ".webp" and (deep or not colour)) or (suffix == ".TIF" and deep and alpha and not colour):
        with pytest.raises(InputError, match="cannot hold"):
            write_picture(path, picture)
        return
    write_picture(path, picture)
    again = read_picture(path)
    same(again.pixels, picture.pixels)
    same(again.alpha, picture.alpha)
    assert again.profile == picture.profile


def test_jpeg_is_close_and_drops_only_opaque_alpha(tmp_path):
    picture = read_picture(FORMS / "opaque_alpha.png")
    write_picture(tmp_path / "a.jpg", Picture(picture.pixels, picture.alpha, SRGB))
    again = read_picture(tmp_path / "a.jpg")
    assert np.abs(again.pixels - picture.pixels.astype(float)).mean() < 2.5
    assert again.profile == SRGB


@pytest.mark.parametrize(
    ("name", "picture", "cause"),
    [
        ("a.jpg", Picture(noise(4, 4, 3), noise(4, 4)), "transparency"),
        ("a.bmp", Picture(noise(4, 4, dtype=np.uint16)), "16 bits"),
        ("a.bmp", Picture(noise(4, 4, 3), None, SRGB), "profile"),
        ("a.webp", Picture(noise(1, 16384)), "16383"),
        ("a.gif", Picture(noise(4, 4)), "must end in"),
        ("a.png", Picture(np.zeros((4, 4))), "float64"),
        ("a.png", Picture(noise(4, 4), noise(2, 2)), "alpha"),
    ],
)
@pytest.mark.parametrize("write", [check_writable, write_picture])
def test_what_cannot_be_written_is_refused_first(tmp_path, write, name, picture, cause):
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        write(tmp_path / name, picture)
    assert not list(tmp_path.iterdir())


def test_listing(tmp_path):
    (tmp_path / "folder.png").mkdir()
    for name in (".DS_Store", "._a.png", "Thumbs.db", "notes.txt", "folder.png/c.png"):
        (tmp_path / name).touch()
    with pytest.raises(InputError, match="no pictures"):
        list_pictures(tmp_path)
    with pytest.raises(InputError, match="absent"):
        list_pictures(tmp_path / "absent")
    for name in ("b.JPG", "a.png"):
        (tmp_path / name).touch()
    assert list_pictures(tmp_path) == [tmp_path / "a.png", tmp_path / "b.JPG"]
