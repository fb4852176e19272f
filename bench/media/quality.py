"""How close renditions come to a Lanczos resize of the full decode, which Pillow makes."""

import io
import statistics
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms, ImageOps

from bench.harness.base import BenchError
from bench.harness.report import Result
from bench.media.sides import SIZES, Side

LOSS_DECIBELS_MAX = 0.5


def _full_decode(photo: Path) -> Image.Image:
    image = ImageOps.exif_transpose(Image.open(photo))
    if profile := image.info.get("icc_profile"):
        srgb = ImageCms.createProfile("sRGB")
        return ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB") or image
    return image.convert("RGB")


def _psnr(full: Image.Image, rendition: bytes, size: int) -> float:
    image = Image.open(io.BytesIO(rendition)).convert("RGB")
    if max(image.size) != size or abs(min(image.size) - size * min(full.size) / max(full.size)) > 1:
        raise BenchError(f"a rendition for {size} px has the size {image.size}")
    error = np.asarray(image, float) - np.asarray(full.resize(image.size, Image.Resampling.LANCZOS), float)
    return float(10 * np.log10(255**2 / np.mean(error**2)))


def compare_quality(photos: Sequence[Path], manx: Side, peer: Side) -> list[Result]:
    """Both sides have just rendered `photos`."""
    scores: dict[tuple[Side, int], list[float]] = {(side, size): [] for side in (manx, peer) for size in SIZES}
    lengths = dict.fromkeys(scores, 0)
    for photo in photos:
        full = _full_decode(photo)
        for side, size in scores:
            rendition = side.rendition(photo, size)
            scores[side, size].append(_psnr(full, rendition, size))
            lengths[side, size] += len(rendition)
    results = []
    for size in SIZES:
        ours, theirs = scores[manx, size], scores[peer, size]
        gains = [our - their for our, their in zip(ours, theirs, strict=True)]
        mean = statistics.mean(gains)
        note = f"single photos differ by {min(gains):+.2f} to {max(gains):+.2f} dB; "
        note += f"Manx's files have {lengths[manx, size] / lengths[peer, size]:.3f}× the bytes"
        results.append(
            Result(
                f"Mean PSNR at {size} px",
                f"{statistics.mean(ours):.2f} dB",
                f"sharp: {statistics.mean(theirs):.2f} dB",
                note=note,
                figures={"manx": ours, "against": theirs},
                error=f"{-mean:.2f} dB below sharp; {note}" if mean < -LOSS_DECIBELS_MAX else "",
            )
        )
    return results
