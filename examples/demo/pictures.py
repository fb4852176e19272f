"""Paints landscapes, so that the demo needs no files."""

import io
import math
import random
from dataclasses import dataclass

from PIL import Image, ImageColor, ImageDraw, ImageOps

WIDTH, HEIGHT = 960, 640
RIDGES = 4


@dataclass(frozen=True)
class Theme:
    zenith: str
    horizon: str
    sun: str
    ground: str
    roughness: float


THEMES = {
    "sunset": Theme("#3b1f5e", "#ff9a56", "#ffe9a8", "#2a1233", 0.5),
    "sea": Theme("#3f8fd8", "#d8f1ff", "#fffbe6", "#06476b", 0.08),
    "forest": Theme("#8fc7c0", "#f1f7d9", "#ffffff", "#0f3b24", 0.6),
    "desert": Theme("#f0a45d", "#ffeec2", "#ffffff", "#8c3f14", 0.25),
    "night": Theme("#050822", "#34508f", "#f2f4ff", "#02030d", 0.7),
    "mountains": Theme("#6fa6dc", "#f4f8ff", "#fff6d6", "#35465e", 1.2),
}


def _ridge(level: float, roughness: float, rng: random.Random) -> list[tuple[float, float]]:
    waves = [(rng.uniform(0.7, 1.3) * 2**octave / 150, rng.uniform(0, math.tau), 50 / 2**octave) for octave in range(5)]
    return [
        (x, level + roughness * sum(height * math.sin(pace * x + shift) for pace, shift, height in waves))
        for x in range(0, WIDTH + 1, 4)
    ]


def paint(theme: Theme, rng: random.Random) -> bytes:
    """A JPEG."""
    sky = Image.linear_gradient("L").resize((WIDTH, HEIGHT))
    image = ImageOps.colorize(sky, theme.zenith, theme.horizon, whitepoint=rng.randint(120, 190))
    canvas = ImageDraw.Draw(image)
    x, y, radius = rng.uniform(0.2, 0.8) * WIDTH, rng.uniform(0.15, 0.45) * HEIGHT, rng.uniform(30, 80)
    canvas.ellipse((x - radius, y - radius, x + radius, y + radius), theme.sun)
    haze, ground = ImageColor.getrgb(theme.horizon), ImageColor.getrgb(theme.ground)
    for ridge in range(1, RIDGES + 1):
        nearness = ridge / RIDGES
        colour = tuple(round(far + (near - far) * nearness) for far, near in zip(haze, ground, strict=True))
        outline = _ridge(HEIGHT * (0.4 + 0.45 * nearness), theme.roughness, rng)
        canvas.polygon([*outline, (WIDTH, HEIGHT), (0, HEIGHT)], colour)
    file = io.BytesIO()
    image.save(file, "JPEG", quality=88)
    return file.getvalue()
