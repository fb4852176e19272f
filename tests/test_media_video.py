"""The robots for video and sound, judged by ffprobe and by the frames that ffmpeg shows."""

import io
import json
import subprocess

import pytest
from assemblies import KEEP, content, one, picture, psnr, results, run, saved
from PIL import Image

# ffmpeg gives the first frame from a time on, and a thumbnail the one before.
FRAME_SECONDS = 0.033


def probe(url):
    command = ["ffprobe", "-v", "error", "-of", "json", "-show_streams", "-show_format", url]
    facts = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return {stream["codec_type"]: stream for stream in facts["streams"]} | facts["format"]


def frame_at(source, seconds):
    command = ["ffmpeg", "-v", "error", "-i", source, "-ss", str(seconds), "-frames:v", "1", "-f", "apng", "-"]
    return Image.open(io.BytesIO(subprocess.run(command, capture_output=True, check=True).stdout))


def test_every_sample_has_its_metadata(media_server, samples):
    facts = json.loads((samples / "expected.json").read_text())
    for name in ("flower.mp4", "flower_rotated.mp4", "roar.mp3"):
        (upload,) = run(media_server, KEEP, samples / name)["uploads"]
        found = upload["meta"] | {"bytes": upload["size"], "md5": upload["md5hash"], "mime": upload["mime"]}
        found["frames"] = found.get("frame_count")
        assert {key: found[key] for key in facts[name]} == pytest.approx(facts[name], abs=0.002)
        assert found["overall_bitrate"] == int(probe(samples / name)["bit_rate"])


@pytest.mark.parametrize(
    ("preset", "mime", "codecs", "size"),
    [
        ("web/mp4/360p", "video/mp4", ("h264", "aac"), (640, 360)),
        ("web/webm/240p", "video/webm", ("vp9", "opus"), (426, 240)),
        ("web/mp4-x265/240p", "video/mp4", ("hevc", "aac"), (426, 240)),
        ("ipad-high", "video/mp4", ("h264", "aac"), (1280, 720)),
        ("empty", "video/mp4", ("h264", "aac"), (540, 960)),
    ],
)
def test_presets(media_server, samples, preset, mime, codecs, size):
    result = one(media_server, "/video/encode", samples / "flower_rotated.mp4", preset=preset, ffmpeg_stack="v6.0.0")
    facts = probe(result["url"])
    assert (result["mime"], facts["video"]["codec_name"], facts["audio"]["codec_name"]) == (mime, *codecs)
    assert (facts["video"]["width"], facts["video"]["height"]) == size
    assert (result["meta"]["width"], result["meta"]["height"]) == size
    assert float(facts["duration"]) == pytest.approx(1.1, abs=0.1)


def test_a_rotated_video_comes_out_upright_and_padded(media_server, samples):
    source = samples / "flower_rotated.mp4"
    upright = frame_at(source, 0.5)

    def encoded(**parameters):
        return frame_at(one(media_server, "/video/encode", source, **parameters)["url"], 0.5)

    padded = encoded(width=320, height=320, background="#0000FF")
    assert psnr(padded.crop((70, 0, 250, 320)), upright.resize((180, 320))) > 28
    assert padded.getpixel((20, 160)) == pytest.approx((0, 0, 255), abs=30)
    assert psnr(encoded(width=181, height=999, resize_strategy="fit"), upright.resize((180, 322))) > 26
    assert psnr(encoded(rotate=90), upright.rotate(-90, expand=True)) > 28
    assert psnr(encoded(rotate=False), upright.rotate(-90, expand=True)) > 28
    assert psnr(encoded(crop={"x1": 100, "y1": 200, "x2": 300, "y2": 500}), upright.crop((100, 200, 300, 500))) > 28
    assert encoded(width=2000, height=2000, resize_strategy="fit", zoom=False).size == (540, 960)


@pytest.mark.parametrize("store", [{}, {"keep": {"robot": "/file/store", "use": "hls"}}], ids=["temporary", "stored"])
def test_hls_plays_from_its_url(media_server, samples, store):
    step = {"robot": "/video/encode", "preset": "hls-270p", "ffmpeg": {"hls_time": 2}}
    made = results(media_server, {"hls": step} | store, ("my flower.mp4", (samples / "flower.mp4").read_bytes()))["hls"]
    (playlist,) = (result for result in made if result["ext"] == "m3u8")
    assert content(media_server, playlist).count(b"#EXTINF") == 3
    assert psnr(frame_at(playlist["url"], 4.5), frame_at(samples / "flower.mp4", 4.5).resize((480, 270))) > 24


def test_allowed_ffmpeg_options_and_a_watermark(media_server, samples, site):
    options = {"t": 0.5, "an": True, "r": 10, "vf": "hflip,scale=108:192"}
    source = samples / "flower_rotated.mp4"
    result = one(media_server, "/video/encode", source, ffmpeg=options)
    facts = probe(result["url"])
    assert ("audio" in facts, facts["video"]["nb_frames"]) == (False, "5")
    mirrored = frame_at(source, 0).transpose(Image.Transpose.FLIP_LEFT_RIGHT).resize((108, 192))
    assert psnr(frame_at(result["url"], 0), mirrored) > 24
    mark = site(lambda _: (200, saved(Image.new("RGB", (50, 50), "blue")))).url
    marked = one(media_server, "/video/encode", source, watermark_url=mark, watermark_position="top-left")
    assert frame_at(marked["url"], 0.5).getpixel((25, 25)) == pytest.approx((0, 0, 255), abs=30)


def test_thumbnails_show_their_moments(media_server, samples):
    source = samples / "flower.mp4"
    step = {"robot": "/video/thumbs", "width": 320, "height": 180}
    steps = {"count": step | {"count": 3}, "offsets": step | {"offsets": [4, "10%", 99], "format": "png"}}
    made = results(media_server, steps, source)
    assert [each["meta"]["thumb_offset"] for each in made["count"]] == pytest.approx([1.26, 2.53, 3.79], abs=0.01)
    assert [each["meta"]["thumb_offset"] for each in made["offsets"]] == pytest.approx([0.51, 4], abs=0.01)
    assert [(each["meta"]["thumb_index"], each["ext"]) for each in made["count"]] == [(i, "jpg") for i in range(3)]
    for result in made["count"] + made["offsets"]:
        expected = frame_at(source, result["meta"]["thumb_offset"] - FRAME_SECONDS).resize(
            (320, 180), Image.Resampling.LANCZOS
        )
        assert psnr(picture(media_server, result), expected) > 33


def test_thumbnails_are_upright_and_eight(media_server, samples):
    source = samples / "flower_rotated.mp4"
    made = results(media_server, {"s": {"robot": "/video/thumbs"}}, source)["s"]
    assert len(made) == 8
    assert psnr(picture(media_server, made[0]), frame_at(source, made[0]["meta"]["thumb_offset"] - FRAME_SECONDS)) > 33


@pytest.mark.parametrize(
    ("parameters", "extension", "codec", "rate"),
    [
        ({}, "mp3", "mp3", 44100),
        ({"preset": "aac", "sample_rate": 22050}, "m4a", "aac", 22050),
        ({"preset": "ogg"}, "ogg", "vorbis", 44100),
        ({"preset": "opus"}, "opus", "opus", 48000),
        ({"preset": "flac"}, "flac", "flac", 44100),
        ({"preset": "wav"}, "wav", "pcm_s16le", 44100),
        ({"ffmpeg": {"c:a": "flac"}}, "flac", "flac", 44100),
    ],
    ids=str,
)
def test_audio_presets(media_server, samples, parameters, extension, codec, rate):
    result = one(media_server, "/audio/encode", samples / "roar.mp3", **parameters)
    facts = probe(result["url"])
    assert (result["name"], result["type"]) == (f"roar.{extension}", "audio")
    assert (facts["audio"]["codec_name"], int(facts["audio"]["sample_rate"])) == (codec, rate)
    assert result["meta"]["duration"] == pytest.approx(2.1, abs=0.1)


def test_sound_is_taken_from_a_video_at_a_bitrate(media_server, samples):
    facts = probe(one(media_server, "/audio/encode", samples / "flower_rotated.mp4", bitrate=64000)["url"])
    assert ("video" in facts, facts["audio"]["bit_rate"]) == (False, "64000")


@pytest.mark.parametrize("robot", ["/video/encode", "/video/thumbs"])
def test_a_video_cut_halfway_is_an_error_that_names_it(media_server, samples, robot):
    whole = (samples / "flower.mp4").read_bytes()
    status = run(media_server, {"s": {"robot": robot}}, ("half.mp4", whole[: len(whole) // 2]))
    assert "error" in status
    assert "half.mp4" in status["message"]


@pytest.fixture
def made(tmp_path):
    """made(name, options) has ffmpeg make a file."""

    def make(name, options):
        subprocess.run(["ffmpeg", "-v", "error", "-f", "lavfi", *options.split(), tmp_path / name], check=True)
        return tmp_path / name

    return make


PATTERN = "-i testsrc2=size=160x120:rate=10:duration=3"


def test_a_recording_with_uneven_frames_keeps_their_number_and_times(media_server, made):
    source = made("a.mkv", "-i testsrc2=size=160x120:rate=1000:duration=4 -vf select='lt(n,3)+eq(n,3001)' -vsync vfr")
    status = run(media_server, {"s": {"robot": "/video/encode"}}, source)
    assert (status["results"]["s"][0]["meta"]["frame_count"], round(status["uploads"][0]["meta"]["framerate"])) == (
        4,
        1,
    )
    held = one(media_server, "/video/thumbs", source, offsets=[2])
    assert psnr(picture(media_server, held), frame_at(source, 0.002)) > psnr(
        picture(media_server, held), frame_at(source, 3)
    )


def test_surround_sound_goes_into_opus(media_server, made):
    source = made("a.mkv", "-i anullsrc=channel_layout=5.1(side):duration=0.5 -c:a eac3")
    assert one(media_server, "/audio/encode", source, preset="opus")["meta"]["audio_channels"] == 6


@pytest.mark.parametrize(
    ("name", "options"), [("a.mkv", PATTERN), ("a.flac", "-i anoisesrc=duration=3"), ("a.mp3", "-i sine=duration=3")]
)
def test_a_file_that_ends_before_its_header_says_is_an_error(media_server, made, name, options):
    whole = made(name, options).read_bytes()
    step = {"robot": "/video/encode" if name == "a.mkv" else "/audio/encode"}
    assert "truncated" in run(media_server, {"s": step}, (name, whole[: len(whole) // 2]))["message"]


def test_damage_that_is_passed_over_is_a_warning(media_server, samples):
    damaged = bytearray((samples / "flower_rotated.mp4").read_bytes())
    damaged[150_000:170_000] = bytes(20_000)
    status = run(media_server, {"s": {"robot": "/video/encode"}}, ("hole.mp4", bytes(damaged)))
    assert "hole.mp4" in status["warnings"][0]["msg"]


@pytest.mark.parametrize("curve", ["arib-std-b67", "smpte2084"])
def test_hdr_is_brought_to_ordinary_screens(media_server, made, curve):
    tags = "setparams=colorspace=bt709:color_primaries=bt709:color_trc=bt709:range=tv"
    colour = f"-i color=0xB04030:size=64x64:duration=0.3 -vf scale=out_color_matrix=bt709,format=yuv420p,{tags}"
    hdr = f",zscale=t={curve}:p=bt2020:m=bt2020nc:npl=203,format=yuv420p10le -color_trc {curve} -color_primaries bt2020"
    source = made("a.mp4", f"{colour}{hdr} -colorspace bt2020nc")
    video = one(media_server, "/video/encode", source)["url"]
    assert probe(video)["video"]["color_transfer"] == "bt709"
    for image in (
        frame_at(video, 0),
        picture(media_server, one(media_server, "/video/thumbs", source, offsets=["100%"])),
    ):
        assert image.getpixel((32, 32)) == pytest.approx((0xB0, 0x40, 0x30), abs=14)


def test_other_containers_are_read_or_at_least_stored(media_server, made):
    assert one(media_server, "/video/encode", made("a.m2ts", PATTERN))["meta"]["frame_count"] == 30
    assert one(media_server, "/audio/encode", made("a.caf", "-i sine=duration=1"))["ext"] == "mp3"
    assert results(media_server, KEEP, made("a.ac3", "-i sine=duration=1"))[":original"][0]["meta"] == {}
    unread = made("a.mov", f"{PATTERN} -c:v qtrle")
    assert "qtrle is not read" in run(media_server, {"s": {"robot": "/video/encode"}}, unread)["message"]


def test_a_named_codec_stays_playable_and_a_filter_keeps_the_watermark(media_server, made, site):
    source = made("a.mp4", f"{PATTERN} -pix_fmt yuv444p10le -metadata location=+48.8500-002.2900/")
    mark = site(lambda _: (200, saved(Image.new("RGB", (40, 40), "white")))).url
    options = {"c:v": "libx264", "vf": "scale=80:60"}
    result = one(
        media_server, "/video/encode", source, ffmpeg=options, watermark_url=mark, watermark_position="bottom-right"
    )
    assert (probe(result["url"])["video"]["pix_fmt"], result["meta"]["longitude"]) == ("yuv420p", -2.29)
    assert min(frame_at(result["url"], 0).getpixel((70, 50))) > 230
    assert "latitude" not in one(media_server, "/video/encode", source, ffmpeg={"map_metadata": -1})["meta"]
