"""The one reader and writer of picture files. Pillow decodes them all."""

import os
import struct
import sys
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from bench.errors import InputError
from bench.files import write_atomically

MAX_PIXELS = 160_000_000

# Pillow warns of pictures that MAX_PIXELS allows, and of damaged tags in files that are then read or
# refused by name. `catch_warnings` around each read would not be safe among threads.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.TiffImagePlugin")


@dataclass(frozen=True, eq=False)
class Picture:
    """Upright uint8 or uint16 pixels, H×W or H×W×3; H×W alpha of the same type; an ICC profile."""

    pixels: np.ndarray
    alpha: np.ndarray | None = None
    profile: bytes | None = field(default=None, repr=False)

    @property
    def levels(self) -> np.ndarray:
        """The pixels on 0..255: the uint8 array itself, or float64 for a 16-bit picture."""
        return self.pixels if self.pixels.dtype == np.uint8 else self.pixels / 257


@dataclass(frozen=True)
class _Format:
    name: str
    options: dict[str, Any] = field(default_factory=dict)
    alpha: bool = True
    deep: bool = False
    profiles: tuple[bytes, ...] = (b"RGB ", b"GRAY")
    longest_side: int = 2**31 - 1


_JPEG = _Format("JPEG", {"quality": 95, "subsampling": 0}, alpha=False, longest_side=65500)
_TIFF = _Format("TIFF", {"compression": "tiff_adobe_deflate"}, deep=True)
_FORMATS = {
    ".png": _Format("PNG", deep=True),
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
    ".bmp": _Format("BMP", alpha=False, profiles=()),
    ".tif": _TIFF,
    ".tiff": _TIFF,
    ".webp": _Format("WEBP", {"lossless": True, "exact": True}, profiles=(b"RGB ",), longest_side=16383),
}
_NAMES = tuple(dict.fromkeys(form.name for form in _FORMATS.values()))
SUFFIXES = tuple(_FORMATS)


def list_pictures(folder: Path) -> list[Path]:
    """The picture files directly in `folder`, sorted, without hidden ones such as `._a.png`."""
    try:
        paths = [path for path in Path(folder).iterdir() if path.suffix.lower() in SUFFIXES]
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from None
    # A broken link stays in the list, so that it is refused by name and not left out of a mean.
    pictures = sorted(path for path in paths if not path.name.startswith(".") and not path.is_dir())
    if not pictures:
        raise InputError(f"{folder}: no pictures in this folder (looked for {', '.join(SUFFIXES)})")
    return pictures


def read_size(path: Path) -> tuple[int, int]:
    """The upright (height, width), from the header alone."""
    with _opened(path) as image:
        return image.size if _orientation(image) >= 5 else image.size[::-1]


def read_picture(path: Path) -> Picture:
    """Decode a file by its content, whatever its suffix. Of several frames or pages, the first."""
    with _opened(path) as image:
        orientation, profile = _orientation(image), image.info.get("icc_profile")
        if image.format == "TIFF":
            _check_tiff(path, image)
        channels = _decode_16(path, image) if _is_deep(image) else _decode_8(image, profile)
        if image.mode in ("CMYK", "LAB"):  # now sRGB, whatever the file's profile says
            profile = None
    channels = _upright(np.atleast_3d(channels), orientation)
    count = channels.shape[2]
    pixels = np.require(channels[..., :3] if count >= 3 else channels[..., 0], requirements=("C", "W"))
    alpha = channels[..., -1].copy() if count in (2, 4) else None
    return Picture(pixels, alpha, _fitting(profile, pixels))


def check_writable(path: Path, picture: Picture) -> None:
    """Raise InputError unless the format that the suffix names can hold all of `picture`."""
    pixels, alpha = picture.pixels, picture.alpha
    form = _FORMATS.get(Path(path).suffix.lower())
    if form is None:
        raise InputError(f"{path}: the name must end in one of {', '.join(SUFFIXES)}")
    if pixels.dtype not in (np.uint8, np.uint16) or pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,)):
        raise InputError(
            f"{path}: pixels must be uint8 or uint16, H×W or H×W×3, not {pixels.dtype} {pixels.shape}"
        )
    if alpha is not None and (alpha.shape, alpha.dtype) != (pixels.shape[:2], pixels.dtype):
        raise InputError(f"{path}: the alpha channel must have the size and type of the pixels")
    deep, profile = pixels.dtype == np.uint16, _fitting(picture.profile, pixels)
    losses = {
        "transparency": not form.alpha and alpha is not None and alpha.min() < np.iinfo(alpha.dtype).max,
        "16 bits a channel": deep and not form.deep,
        # Such a TIFF is legal, but Pillow could not read it back.
        "16-bit grey with alpha": form is _TIFF and deep and pixels.ndim == 2 and alpha is not None,
        "this colour profile": profile is not None and _colour_space(profile) not in form.profiles,
        f"a side over {form.longest_side} pixels": max(pixels.shape[:2]) > form.longest_side,
    }
    for what, lost in losses.items():
        if lost:
            raise InputError(f"{path}: {form.name} cannot hold {what}; write a .png instead")


def write_picture(path: Path, picture: Picture) -> None:
    """Write atomically in the format that the suffix names. Only JPEG is lossy."""
    path = Path(path)
    check_writable(path, picture)
    form, channels = _FORMATS[path.suffix.lower()], picture.pixels
    profile = _fitting(picture.profile, channels)
    if picture.alpha is not None and form.alpha:
        channels = np.dstack([channels, picture.alpha])
    file = BytesIO()
    if channels.dtype == np.uint8 or channels.ndim == 2:
        Image.fromarray(channels).save(file, form.name, icc_profile=profile, **form.options)
    elif form is _TIFF:
        _encode_tiff_16(file, channels, profile)
    else:
        _encode_png_16(file, channels, profile)
    write_atomically(path, file.getvalue())


@contextmanager
def _opened(path: Path) -> Iterator[ImageFile.ImageFile]:
    """The file with its header read. Whatever goes wrong while it is open becomes an InputError."""
    too_large = f"{path}: larger than the limit of {MAX_PIXELS // 10**6} megapixels"
    try:
        with Path(path).open("rb") as file, Image.open(file, formats=_NAMES) as image:
            if image.width * image.height > MAX_PIXELS:
                raise InputError(too_large)
            yield image
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(too_large) from None
    except UnidentifiedImageError:
        cause = (
            f"not a readable picture ({', '.join(_NAMES)})"
            if Path(path).stat().st_size
            else "the file is empty"
        )
        raise InputError(f"{path}: {cause}") from None
    except (OSError, SyntaxError, ValueError, EOFError, struct.error) as error:
        cause = getattr(error, "strerror", None) or f"damaged or truncated ({error})"
        raise InputError(f"{path}: {cause}") from None


def _orientation(image: Image.Image) -> int:
    """The EXIF orientation that is still to be applied; Pillow turns a TIFF by itself."""
    if image.format == "TIFF":
        return 1
    try:
        # PNG's own getexif decodes the whole picture, in case a tag follows the pixels.
        orientation = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
    except (SyntaxError, ValueError, struct.error):  # viewers show a picture with broken EXIF as stored
        return 1
    return orientation if orientation in range(1, 9) else 1


def _upright(channels: np.ndarray, orientation: int) -> np.ndarray:
    if orientation >= 5:
        channels = channels.swapaxes(0, 1)
    return channels[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def _colour_space(profile: bytes | None) -> bytes:
    return profile[16:20] if isinstance(profile, bytes) else b""


def _fitting(profile: bytes | None, pixels: np.ndarray) -> bytes | None:
    """The profile, if it is for such pixels."""
    return profile if _colour_space(profile) == (b"GRAY" if pixels.ndim == 2 else b"RGB ") else None


def _check_tiff(path: Path, image: Any) -> None:
    """Refuse what Pillow would misread, or what libtiff would complain of on standard error."""
    tags, tag = image.tag_v2, ExifTags.Base
    bits = max(tags.get(tag.BitsPerSample, (1,)))
    if bits > 8:
        plain = tags.get(tag.PhotometricInterpretation) in (1, 2) and 1 not in tags.get(tag.ExtraSamples, ())
        interleaved = tags.get(tag.PlanarConfiguration, 1) == 1 or len(image.getbands()) == 1
        if bits != 16 or image.mode in ("I", "F") or not plain or not interleaved:
            raise InputError(
                f"{path}: this {bits}-bit TIFF is not plain unsigned 16-bit grey or interleaved RGB"
            )
    starts = tags.get(tag.StripOffsets) or tags.get(tag.TileOffsets, ())
    lengths = tags.get(tag.StripByteCounts) or tags.get(tag.TileByteCounts, ())
    if max(map(sum, zip(starts, lengths, strict=False)), default=0) > os.fstat(image.fp.fileno()).st_size:
        raise EOFError("the pixels run past the end of the file")


def _raw_mode(tile: Any) -> str:
    """How a tile's samples are stored, such as `RGB;16B`."""
    return tile.args if isinstance(tile.args, str) else tile.args[0]


def _is_deep(image: ImageFile.ImageFile) -> bool:
    return image.format in ("PNG", "TIFF") and any(";16" in _raw_mode(tile) for tile in image.tile)


def _decode_8(image: Image.Image, profile: bytes | None) -> np.ndarray:
    if image.mode == "CMYK" and profile and _colour_space(profile) == b"CMYK":
        from PIL import ImageCms

        try:
            srgb = ImageCms.createProfile("sRGB")
            return np.asarray(ImageCms.profileToProfile(image, BytesIO(profile), srgb, outputMode="RGB"))
        except ImageCms.PyCMSError as error:
            raise ValueError(f"its CMYK profile: {error}") from None
    grey = image.mode in ("1", "L", "LA")
    if image.mode in ("P", "PA") and _colour_space(profile) != b"RGB ":
        palette = np.reshape(image.getpalette() or [], (-1, 3))
        grey = bool((palette == palette[:, :1]).all())
    mode = ("L" if grey else "RGB") + ("A" if image.has_transparency_data else "")
    return np.asarray(image if image.mode == mode else image.convert(mode))


def _decode_16(path: Path, image: ImageFile.ImageFile) -> np.ndarray:
    stored = _raw_mode(image.tile[0])
    if image.mode.startswith("I"):
        channels = np.asarray(image).astype(np.uint16)
    elif stored == "LA;16B":
        channels = _decode_as(image, "RGBA").view(">u2").astype(np.uint16)
    else:
        # Pillow keeps only the high byte of 16-bit colour. Told the other byte order, it keeps the low one.
        little = stored[-1] == "L" or (stored[-1] == "N" and sys.byteorder == "little")
        with _opened(path) as again:
            low = _decode_as(again, stored[:-1] + ("B" if little else "L"))
        channels = np.asarray(image).astype(np.uint16) << 8 | low
    if "transparency" in image.info:  # one colour stands for transparent
        visible = (np.atleast_3d(channels) != image.info["transparency"]).any(axis=2)
        channels = np.dstack([channels, visible * np.uint16(65535)])
    return channels


def _decode_as(image: ImageFile.ImageFile, raw_mode: str) -> np.ndarray:
    image.tile = [
        tile._replace(args=(raw_mode, *tile.args[1:]) if isinstance(tile.args, tuple) else raw_mode)
        for tile in image.tile
    ]
    return np.asarray(image)


def _encode_tiff_16(file: BytesIO, channels: np.ndarray, profile: bytes | None) -> None:
    import tifffile

    tifffile.imwrite(
        file,
        channels,
        photometric="rgb",
        compression="zlib",
        predictor=True,
        iccprofile=profile,
        metadata=None,
    )


def _encode_png_16(file: BytesIO, channels: np.ndarray, profile: bytes | None) -> None:
    """Neither Pillow nor OpenCV writes every 16-bit PNG: colour, grey with alpha, and a profile."""
    from PIL.PngImagePlugin import putchunk

    height, width, count = channels.shape
    file.write(b"\x89PNG\r\n\x1a\n")
    putchunk(file, b"IHDR", struct.pack(">IIBBxxx", width, height, 16, {2: 4, 3: 2, 4: 6}[count]))
    if profile:
        putchunk(file, b"iCCP", b"ICC profile\0\0" + zlib.compress(profile))
    deflate, above = zlib.compressobj(), np.zeros(2 * width * count, np.uint8)
    for row in channels:
        line = np.frombuffer(row.astype(">u2").tobytes(), np.uint8)
        if data := deflate.compress(b"\2" + (line - above).tobytes()):  # filter 2: less the row above
            putchunk(file, b"IDAT", data)
        above = line
    putchunk(file, b"IDAT", deflate.flush())
    putchunk(file, b"IEND")
