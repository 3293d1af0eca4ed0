"""Videos and animations. PyAV and Pillow make the inputs and read the results, without the package's own readers."""

import tracemalloc
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image, ImageSequence

import g2gan_jax
from g2gan_jax import UserError
from g2gan_jax.inference.steadiness import Steady
from tests.helpers.pictures import picture, write_tree

TIMES = [0, 40, 80, 200, 240, 500]  # In milliseconds, and uneven, as a phone's are.
CODECS = {".mp4": ("libx264", "aac"), ".mov": ("libx264", "pcm_s16le"), ".webm": ("libvpx-vp9", "libopus")}


def write_video(path, times=TIMES, size=(64, 48), rotation=0, **options):
    pictures, sound = CODECS[path.suffix]
    with av.open(path, "w", options=options) as output:
        video = output.add_stream(pictures, 25, {"crf": "8"}, time_base=Fraction(1, 1000))
        video.codec_context.width, video.codec_context.height = size
        video.codec_context.pix_fmt = "yuv444p" if size[0] % 2 else "yuv420p"
        video.set_display_rotation(rotation)
        audio = output.add_stream(sound, 48000, layout="mono")
        for i, time in enumerate(times):
            frame = av.VideoFrame.from_image(picture(i, size))
            frame.pts, frame.time_base = time, Fraction(1, 1000)
            output.mux(video.encode(frame))
        tone = av.AudioFrame.from_ndarray(np.int16(9000 * np.sin(np.arange(48 * times[-1]) / 9))[None], layout="mono")
        tone.sample_rate, tone.pts = 48000, 0
        output.mux([*video.encode(), *audio.encode(tone), *audio.encode()])
    return path


def read_video(path):
    """Each frame's time, the frames as they are stored, and the sound's samples."""
    with av.open(path) as container:
        frames = [*container.decode(video=0)]
    with av.open(path) as container:
        sound = np.hstack([frame.to_ndarray() for frame in container.decode(audio=0)])
    return [each.time for each in frames], np.int16([each.to_ndarray(format="rgb24") for each in frames]), sound


def read_animation(path):
    with Image.open(path) as image:
        frames = [(np.int16(each.convert("RGBA")), each.info["duration"]) for each in ImageSequence.Iterator(image)]
        return np.stack([pixels for pixels, _ in frames]), [time for _, time in frames], image.info.get("loop")


@pytest.mark.parametrize(
    ("suffix", "size"), [(".mp4", (64, 48)), (".mp4", (63, 47)), (".mov", (64, 48)), (".webm", (64, 48))]
)
def test_a_video_keeps_its_timing_colours_and_sound(styled, tmp_path, suffix, size):
    video = write_video(tmp_path / f"in{suffix}", size=size)
    g2gan_jax.translate_video(styled, video, "winter", output := tmp_path / f"out{suffix}", strength=0)
    (times, frames, sound), (new_times, new_frames, new_sound) = read_video(video), read_video(output)
    assert new_times == pytest.approx(times, abs=1e-3)
    assert np.abs(new_frames - frames).mean() < 5
    assert np.abs((new_frames - frames).mean((0, 1, 2))).max() < 1.5
    np.testing.assert_array_equal(new_sound, sound)


@pytest.mark.parametrize("turns", [1, 2, -1])
def test_a_turned_video_comes_back_upright(styled, tmp_path, turns):
    video = write_video(tmp_path / "in.mov", rotation=90 * turns)  # Counter-clockwise.
    g2gan_jax.translate_video(styled, video, "winter", tmp_path / "out.mov", strength=0)
    assert np.abs(read_video(tmp_path / "out.mov")[1] - np.rot90(read_video(video)[1], turns, (1, 2))).mean() < 5
    with av.open(tmp_path / "out.mov") as container:
        assert next(container.decode(video=0)).rotation == 0


@pytest.mark.parametrize(("suffix", "loop"), [(".gif", None), (".gif", 0), (".gif", 3), (".webp", 0), (".webp", 2)])
def test_an_animation_keeps_its_timing_loop_and_transparency(styled, tmp_path, suffix, loop):
    frames = [picture(i, (40, 30)).convert("RGBA") for i in range(3)]
    for i, frame in enumerate(frames):
        frame.paste((0, 0, 0, 0), (10 * i, 0, 10 * i + 10, 10))  # A hole that moves.
    source, looping = tmp_path / f"in{suffix}", {} if loop is None else {"loop": loop}
    frames[0].save(source, append_images=frames[1:], duration=[50, 200, 700], disposal=2, lossless=True, **looping)
    g2gan_jax.translate_video(styled, source, "winter", tmp_path / f"out{suffix}", strength=0)
    (before, *timing), (after, *new_timing) = read_animation(source), read_animation(tmp_path / f"out{suffix}")
    assert new_timing == timing == [[50, 200, 700], loop]
    np.testing.assert_array_equal(after[..., 3], before[..., 3])
    assert np.abs(after - before)[before[..., 3] > 0].mean() < 4


def test_pictures_and_clips_in_one_folder_all_get_the_seeds_style(g2gan, styled, styled_run, tmp_path, monkeypatch):
    write_tree(tmp_path, ["in/a.png"])
    write_video(tmp_path / "in/a.mp4")
    drawn = []
    monkeypatch.setattr(
        "g2gan_jax.Model._conditioned", lambda _, labels, style: drawn.append(style) or np.zeros((1, 129), "f")
    )
    flags = "--to=winter", "--seed=2", f"--output={tmp_path}/out"
    assert g2gan("translate", styled_run, tmp_path / "in", *flags)[0] == 0
    assert sorted(path.name for path in tmp_path.glob("out/winter/*")) == ["a.mp4", "a.png"]
    np.testing.assert_array_equal(drawn, [styled.random_style("winter", 2)] * (1 + len(TIMES)))


@pytest.mark.parametrize("name", ["a.mp4", "fast.mp4", "a.webm", "a.gif", "a.webp"])
def test_a_cut_off_clip_is_named_and_leaves_nothing(g2gan, styled_run, tmp_path, name):
    if (clip := tmp_path / name).suffix in CODECS:
        write_video(clip, range(0, 2000, 40), **{"movflags": "faststart"} if name == "fast.mp4" else {})
    else:
        picture(0).save(clip, append_images=[picture(i) for i in range(1, 9)])
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size * 2 // 3])
    status, said = g2gan("translate", styled_run, clip, "--to=winter", f"--output={tmp_path}/out")
    assert status == 1
    assert f"{name}: " in said
    assert "cut off" in said or clip.suffix == ".webp"  # Pillow gives no reason there.
    assert not [*(tmp_path / "out").glob("winter/*")]


def test_the_output_is_of_the_inputs_kind_and_never_the_input(styled, tmp_path):
    video = write_video(tmp_path / "in.mp4")
    before = video.read_bytes()
    for output, message in ((tmp_path / "out.gif", "must end in .mp4"), (video, "in.mp4")):
        with pytest.raises(UserError, match=message):
            g2gan_jax.translate_video(styled, video, "winter", output)
    assert video.read_bytes() == before


@pytest.mark.parametrize("frames", [2, 20])
def test_a_failure_in_the_writing_thread_is_raised_and_leaves_nothing(styled, tmp_path, frames):
    video = write_video(tmp_path / "in.mp4", range(0, 40 * frames, 40))
    with pytest.raises(UserError, match="same shape"):
        g2gan_jax.translate_video(styled, video, "winter", tmp_path / "out/out.mp4", mask=np.ones((9, 40), bool))
    assert not [*tmp_path.glob("out/*.mp4*")]


def test_a_longer_video_takes_no_more_memory(styled, tmp_path):
    def peak(frames):
        video = write_video(tmp_path / f"{frames}.mp4", range(0, 40 * frames, 40), (256, 192))
        tracemalloc.start()
        try:
            g2gan_jax.translate_video(styled, video, "winter", tmp_path / f"out-{frames}.mp4")
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(2)  # It compiles.
    assert peak(60) < peak(6) + 10 * 256 * 192 * 3


def test_a_still_scene_does_not_flicker_and_a_moving_part_is_followed():
    rng, scene = np.random.default_rng(0), np.float32(picture(0, (48, 48)))

    def touchy(pixels):
        return 128 + 100 * np.sin(pixels)

    steady = Steady(touchy)
    shown = [steady(scene + rng.uniform(-1, 1, scene.shape))[1] for _ in range(4)]
    np.testing.assert_array_equal(shown[-1], shown[0])
    scene[:16] = 300 - scene[:16] / 8
    moved = steady(scene)[1]
    np.testing.assert_allclose(moved[:12], touchy(scene)[:12], atol=0.1)
    np.testing.assert_array_equal(moved[24:], shown[0][24:])
