"""The robots that make pictures, judged by Pillow."""

import io
import json
import random
import zlib

import numpy as np
import pillow_heif
import pytest
from assemblies import KEEP, LOOPBACK, content, one, picture, psnr, quadrants, results, run, saved
from PIL import Image, ImageCms, ImageOps, ImageSequence, PngImagePlugin

pillow_heif.register_heif_opener()

RED, GREEN, BLUE, YELLOW, WHITE = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 0), (255, 255, 255)
LANCZOS = Image.Resampling.LANCZOS
# JPEG to JPEG has a path of its own.
both_paths = pytest.mark.parametrize("format", ["JPEG", "PNG"])


def file_of(image, format="PNG", **options):
    return f"a.{format.lower()}", saved(image, format, quality=95, **options)


def resized(server, file, **parameters):
    return picture(server, one(server, "/image/resize", file, **parameters))


def assert_colours(image, expected):
    for place, colour in expected.items():
        assert image.convert("RGB").getpixel(place) == pytest.approx(colour, abs=12), place


def as_seen(image):
    """Upright, in sRGB, on white."""
    image = ImageOps.exif_transpose(image)
    if profile := image.info.get("icc_profile"):
        image = ImageCms.profileToProfile(image, io.BytesIO(profile), ImageCms.createProfile("sRGB"))
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))


def sample_pictures(samples):
    facts = json.loads((samples / "expected.json").read_text())
    return {name: each for name, each in facts.items() if each["mime"].startswith("image/")}


def test_every_sample_has_its_metadata(media_server, samples):
    pictures = sample_pictures(samples)
    assert len(pictures) == 19
    steps = {":original": {"robot": "/upload/handle", "output_meta": {"has_transparency": True}}}
    for upload in run(media_server, steps, *(samples / name for name in pictures))["uploads"]:
        expected, meta = pictures.pop(upload["name"]), upload["meta"]
        found = {"bytes": upload["size"], "md5": upload["md5hash"], "mime": upload["mime"]}
        found |= {"frames": meta["frame_count"], "has_alpha": meta["has_transparency"]}
        found |= {key: meta[key] for key in ("width", "height", "orientation")}
        assert found == {key: expected[key] for key in found}, upload["name"]
        assert meta["colorspace"] == ("CMYK" if expected["colorspace"] == "cmyk" else "sRGB")
    assert not pictures


@pytest.mark.parametrize("format", ["jpg", "png", "webp", "gif", "avif"])
def test_every_sample_looks_the_same_when_resized(media_server, samples, format):
    names = [name for name in sample_pictures(samples) if name != "cmyk.jpg"]
    step = {"robot": "/image/resize", "width": 150, "height": 150, "zoom": False, "format": format, "frame": 1}
    made = results(media_server, {"small": step}, *(samples / name for name in names))["small"]
    assert sorted(result["original_name"] for result in made) == sorted(names)
    for result in made:
        original = as_seen(Image.open(samples / result["original_name"]))
        image, scale = as_seen(picture(media_server, result)), min(150 / max(original.size), 1)
        assert image.size == pytest.approx([side * scale for side in original.size], abs=0.5)
        assert psnr(image, original.resize(image.size, LANCZOS)) > 24, result["original_name"]


def test_all_eight_orientations_come_out_upright(media_server, samples):
    upright = Image.open(samples / "landscape_1.jpg").resize((300, 200), LANCZOS)
    for number in range(1, 9):
        image = resized(media_server, samples / f"landscape_{number}.jpg", width=300, strip=True)
        assert image.size == (300, 200)
        assert not image.getexif()
        # Each file shows its own number.
        assert psnr(image, upright) > 24


def test_stripping_keeps_the_colours_of_a_profile(media_server, samples):
    image = resized(media_server, samples / "icc_colorspin.jpg", width=200, strip=True)
    assert "icc_profile" not in image.info
    assert psnr(image, as_seen(Image.open(samples / "icc_colorspin.jpg")).resize((200, 200), LANCZOS)) > 30
    top = np.asarray(image, int)[:40, 95:105].reshape(-1, 3)
    assert (top[:, 0] - top[:, 1:].max(axis=1)).max() > 150


def test_cmyk_becomes_srgb(media_server, samples):
    image = resized(media_server, samples / "cmyk.jpg")
    assert image.mode == "RGB"
    assert "icc_profile" not in image.info
    # Pillow converts without a profile, which gives other shades of the same picture.
    plain = Image.open(samples / "cmyk.jpg").convert("RGB")
    assert np.corrcoef(np.ravel(image), np.ravel(plain))[0, 1] > 0.9


def test_transparency_becomes_the_background_unless_that_is_none(media_server, samples):
    file = samples / "alpha.png"
    assert_colours(resized(media_server, file, width=99, format="jpg"), {(0, 0): WHITE, (98, 98): WHITE})
    assert_colours(resized(media_server, file, width=99, background="#0000FF"), {(0, 0): BLUE})
    assert resized(media_server, file, width=99, background="none").convert("RGBA").getpixel((0, 0))[3] == 0
    assert resized(media_server, file, width=99, flatten=False).convert("RGBA").getpixel((0, 0))[3] == 0


@pytest.mark.parametrize("name", ["animated.webp", "animated.gif"])
@pytest.mark.parametrize(("strategy", "size"), [("fit", (60, 60)), ("fillcrop", (80, 60))])
def test_an_animation_keeps_every_frame(media_server, samples, name, strategy, size):
    image = resized(media_server, samples / name, width=80, height=60, resize_strategy=strategy)
    original = Image.open(samples / name)
    assert (image.size, image.n_frames) == (size, original.n_frames)
    for ours, theirs in zip(ImageSequence.Iterator(image), ImageSequence.Iterator(original), strict=True):
        assert psnr(as_seen(ours), ImageOps.fit(as_seen(theirs), size, LANCZOS)) > 20
        assert ours.info["duration"] == theirs.info["duration"]


def test_one_frame_can_be_picked(media_server):
    frames = [Image.new("RGB", (20, 20), colour) for colour in (RED, GREEN, BLUE)]
    file = file_of(frames[0], "GIF", save_all=True, append_images=frames[1:])
    assert_colours(resized(media_server, file, frame=2), {(5, 5): GREEN})
    assert "it has 3" in run(media_server, {"s": {"robot": "/image/resize", "frame": 4}}, file)["message"]


@pytest.mark.parametrize(
    "name", ["landscape_1.jpg", "progressive.jpg", "alpha.png", "photo.heic", "animated.webp", "animated.gif"]
)
@pytest.mark.parametrize("width", [20, 1000])
def test_a_file_cut_halfway_is_an_error_that_names_it(media_server, samples, name, width):
    whole = (samples / name).read_bytes()
    status = run(media_server, {"s": {"robot": "/image/resize", "width": width}}, (name, whole[: len(whole) // 2]))
    assert (status["error"], status["step"], status["results"]) == ("IMAGE_RESIZE_ERROR", "s", {})
    assert name in status["message"]
    assert str(media_server.data) not in status["message"]


def test_an_empty_picture_is_invalid_input(media_server):
    assert run(media_server, {"s": {"robot": "/image/resize"}}, ("a.jpg", b""))["error"] == "INVALID_INPUT_ERROR"


@both_paths
@pytest.mark.parametrize(
    ("parameters", "size", "colours"),
    [
        ({}, (100, 75), {(10, 10): RED, (90, 70): YELLOW}),
        ({"resize_strategy": "min_fit"}, (133, 100), {(60, 10): RED, (73, 10): GREEN}),
        ({"resize_strategy": "stretch"}, (100, 100), {(45, 45): RED, (55, 55): YELLOW}),
        ({"resize_strategy": "fillcrop"}, (100, 100), {(45, 45): RED, (55, 45): GREEN}),
        ({"resize_strategy": "fillcrop", "gravity": "left"}, (100, 100), {(60, 10): RED, (73, 10): GREEN}),
        ({"resize_strategy": "fillcrop", "gravity": "top-right"}, (100, 100), {(27, 10): RED, (40, 10): GREEN}),
        ({"resize_strategy": "pad"}, (100, 100), {(10, 4): WHITE, (10, 20): RED, (10, 95): WHITE}),
        ({"resize_strategy": "pad", "background": "#00ff00"}, (100, 100), {(10, 4): GREEN}),
        ({"resize_strategy": "crop", "gravity": "bottom-left"}, (100, 100), {(4, 4): BLUE, (95, 95): BLUE}),
        ({"crop": {"x1": 200, "y1": 0, "x2": 260, "y2": 40}}, (60, 40), {(4, 4): GREEN}),
        ({"crop": {"x1": "0%", "y1": "50%", "x2": "100%", "y2": "100%"}}, (400, 150), {(9, 9): BLUE}),
        ({"rotation": 90}, (75, 100), {(10, 10): BLUE, (70, 10): RED}),
        ({"rotation": 45}, (100, 100), {(3, 3): WHITE, (50, 25): RED}),
        ({"width": 800, "height": 800}, (800, 600), {(390, 290): RED}),
        ({"width": 800, "height": 800, "zoom": False}, (400, 300), {(190, 140): RED}),
    ],
    ids=str,
)
def test_framing(media_server, format, parameters, size, colours):
    image = resized(media_server, file_of(quadrants(), format), **{"width": 100, "height": 100} | parameters)
    assert (image.size, image.format) == (size, format)
    assert_colours(image, colours)


def test_jpegs_of_any_size_and_sampling_match_a_lanczos_resize(media_server, samples):
    photo = Image.open(samples / "landscape_1.jpg")
    chance = random.Random(1)
    for _ in range(40):
        size = [chance.choice([1, 2, 7, 17, chance.randint(20, 900), chance.randint(20, 900)]) for _ in "xy"]
        source = photo.resize(size, LANCZOS).convert(chance.choice(["RGB", "RGB", "RGB", "L"]))
        exif = Image.Exif()
        exif[0x0112] = chance.randint(1, 8)
        file = file_of(source, "JPEG", subsampling=chance.randint(0, 2), progressive=chance.random() < 0.3, exif=exif)
        targets = {f"s{i}": (chance.randint(1, 600), chance.randint(1, 600)) for i in range(3)}
        common = {"robot": "/image/resize", "resize_strategy": "stretch", "quality": 100}
        steps = {name: common | {"width": width, "height": height} for name, (width, height) in targets.items()}
        upright = ImageOps.exif_transpose(Image.open(io.BytesIO(file[1])))
        for name, (result,) in results(media_server, steps, file).items():
            expected = upright.resize(targets[name], LANCZOS)
            assert psnr(picture(media_server, result), expected) > 30, (size, exif[0x0112], targets)


@both_paths
def test_exif_is_read_kept_or_stripped(media_server, format):
    exif = Image.Exif()
    exif.update({0x0110: "Pixel 7", 0x0112: 6})
    exif.get_ifd(0x8769)[0x9003] = "2024:05:22 10:11:12"
    exif.get_ifd(0x8825).update({1: "S", 2: (33.0, 30.0, 0.0), 3: "E", 4: (151.0, 15.0, 0.0)})
    file = file_of(quadrants(), format, exif=exif)
    meta = run(media_server, KEEP, file)["uploads"][0]["meta"]
    assert (meta["device_name"], meta["date_recorded"]) == ("Pixel 7", "2024/05/22 10:11:12")
    assert (meta["latitude"], meta["longitude"], meta["aspect_ratio"]) == (-33.5, 151.25, 0.75)
    kept = resized(media_server, file, width=30, format="jpg")
    assert (kept.size, kept.getexif()[0x0110], kept.getexif()[0x0112]) == ((30, 40), "Pixel 7", 1)
    assert resized(media_server, file, width=40, rotation=False).size == (40, 30)
    for output in ("jpg", "png", "webp", "avif"):
        stripped = one(media_server, "/image/resize", file, width=30, strip=True, format=output)
        assert b"Pixel 7" not in content(media_server, stripped), output
        assert "latitude" not in stripped["meta"]


def test_quality_and_progressive(media_server, samples):
    photo = samples / "landscape_1.jpg"
    image = resized(media_server, photo, width=200, quality=40, progressive=True)
    assert image.info["progressive"]
    assert image.quantization == Image.open(io.BytesIO(saved(image, "JPEG", quality=40))).quantization
    assert "progressive" not in resized(media_server, photo, width=200).info


def test_blur_text_and_watermarks(media_server, site):
    file = file_of(quadrants())
    assert_colours(resized(media_server, file, blur="0x8"), {(200, 60): (122, 133, 0), (100, 60): RED})
    text = [{"text": "<b>Größe</b> &", "size": 30, "color": "#000000", "align": "left", "valign": "top"}]
    rows, columns = np.nonzero(np.asarray(resized(media_server, file, text=text).convert("RGB")).max(axis=2) < 40)
    # Read as markup, it would be half as wide.
    assert (rows.max() < 45, columns.min() < 8, 180 < columns.max() < 330) == (True, True, True)

    mark = saved(Image.new("RGB", (10, 10), WHITE))
    placed = {"watermark_position": "bottom-right", "watermark_size": "20%"}
    marked = {(345, 245): WHITE, (399, 299): WHITE, (335, 245): YELLOW}
    assert_colours(resized(media_server, file, watermark_url=site(lambda _: (200, mark)).url, **placed), marked)
    use = [{"name": ":original", "fields": field, "as": role} for field, role in (("file", "base"), ("m", "watermark"))]
    step = {"robot": "/image/resize", "use": {"steps": use}} | placed
    (result,) = results(media_server, {"s": step}, file, ("mark.png", mark, "m"))["s"]
    assert_colours(picture(media_server, result), marked)


def test_output_meta_adds_or_skips_facts(media_server):
    file = file_of(quadrants())
    wishes = {"dominant_colors": True, "has_transparency": True, "blurhash": True}
    meta = one(media_server, "/image/resize", file, output_meta=wishes)["meta"]
    colours = [tuple(bytes.fromhex(text[1:])) for text in meta["dominant_colors"]]
    assert sorted(tuple(round(level / 255) * 255 for level in each) for each in colours) == [BLUE, GREEN, RED, YELLOW]
    assert tuple(bytes.fromhex(meta["average_color"][1:])) == pytest.approx((128, 128, 64), abs=3)
    assert (meta["has_transparency"], len(meta["blurhash"])) == (False, 28)
    assert one(media_server, "/image/resize", file, output_meta=False)["meta"] == {}


@both_paths
@pytest.mark.parametrize("priority", ["conversion-speed", "compression-ratio"])
def test_optimize_shrinks_a_file_and_keeps_its_pixels(media_server, samples, format, priority):
    file = file_of(Image.open(samples / "landscape_1.jpg").reduce(6), format, compress_level=1)
    result = one(media_server, "/image/optimize", file, priority=priority)
    assert result["size"] < len(file[1])
    assert np.array_equal(picture(media_server, result), Image.open(io.BytesIO(file[1])))


def test_optimize_options(media_server, samples):
    exif = Image.Exif()
    exif.update({0x0110: "Pixel 7", 0x0112: 6})
    file = file_of(quadrants(), "JPEG", exif=exif)
    assert b"Pixel 7" in content(media_server, one(media_server, "/image/optimize", file))
    bare = content(media_server, one(media_server, "/image/optimize", file, preserve_meta_data=False, progressive=True))
    image = Image.open(io.BytesIO(bare))
    assert (dict(image.getexif()), image.info["progressive"]) == ({0x0112: 6}, 1)
    photo = Image.open(samples / "landscape_1.jpg").reduce(6)
    lossy = picture(media_server, one(media_server, "/image/optimize", file_of(photo), lossy=True))
    assert (lossy.mode, psnr(lossy, photo) > 28) == ("P", True)
    gif = samples / "animated.gif"
    assert content(media_server, one(media_server, "/image/optimize", gif)) == gif.read_bytes()


def test_optimize_never_enlarges_a_png_and_keeps_its_colour_chunks(media_server, samples):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", (100_000).to_bytes(4))
    chunks.add_text("Author", "Pixel 7")
    file = file_of(Image.open(samples / "landscape_1.jpg").reduce(6).quantize(), pnginfo=chunks)
    for keep in (True, False):
        result = one(media_server, "/image/optimize", file, preserve_meta_data=keep)
        image = picture(media_server, result)
        assert (result["size"] <= len(file[1]), image.info["gamma"], "Author" in image.info) == (True, 1, keep)
        assert psnr(image, Image.open(io.BytesIO(file[1]))) > 99


def test_a_deep_png_with_a_profile_keeps_its_soft_edges(media_server, samples):
    plain = (samples / "rgba16.png").read_bytes()
    chunk = b"iCCPp\0\0" + zlib.compress(Image.open(samples / "icc_colorspin.jpg").info["icc_profile"])
    profiled = plain[:33] + (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) + plain[33:]
    alpha = resized(media_server, ("a.png", profiled), background="none").getchannel("A")
    assert psnr(alpha, Image.open(samples / "rgba16.png").getchannel("A")) > 45


def test_a_copy_says_nothing_untrue_of_itself(media_server):
    file = file_of(quadrants(), "JPEG", xmp=b'<x tiff:Orientation="6"/>', dpi=(300, 300))
    assert b'Orientation="1"' in resized(media_server, file).info["xmp"]
    assert resized(media_server, file, blur="0x1", text={"text": "\u200b"}).info["dpi"] == pytest.approx(
        (300, 300), abs=1
    )


@pytest.mark.embedded("jobs that start together on several nodes each fetch it")
def test_a_watermark_is_fetched_once(serve, site):
    web = site(lambda _: (200, saved(quadrants(4, 4))))
    steps = {name: {"robot": "/image/resize", "watermark_url": web.url} for name in "ab"}
    results(serve(LOOPBACK + "  encoders: 1\n"), steps, *[file_of(quadrants())] * 3)
    assert len(web.requests) == 1
