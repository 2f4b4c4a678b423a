"""One's own recordings, as phones and people leave them."""

import struct
import subprocess
import zlib
from shutil import which

import av
import numpy as np
import pytest
import tifffile
from filming import RAMP, distance, film, scene, set_display_matrix, speaking, stills
from PIL import Image

import lipbook
from lipbook import load_corpus, read_clip
from lipbook.corpus import (
    BadTakesError,
    NoFaceError,
    RecordingError,
    SwappedLevelsError,
    read_recording,
    summary,
    write_folder,
)
from lipbook.plots.contact import contact_sheet, stand_in_names
from lipbook.plots.style import render

MOVING = [RAMP, RAMP, RAMP[::-1], RAMP[::-1]]


def test_frames_come_in_numeric_order_and_gaps_are_reported(tmp_path):
    numbers = [1, 2, 3, 4, 7, 8, 9, 10, 11, 12]
    stills(tmp_path / "a/one/1", [RAMP + n for n in numbers], numbers=numbers)
    corpus = load_corpus(tmp_path, "mouth")
    assert (corpus.clips[0][:, 0, 0] - 30).tolist() == numbers
    assert "a/one/1: gap in the frame numbers, 4 to 7" in summary(corpus)


def test_all_formats_read_alike(tmp_path):
    word, grey = tmp_path / "a/one", Image.fromarray(RAMP)
    for name, codec in {"1.MP4": "libx264", "2.mov": "mpeg4", "3.webm": "libvpx"}.items():
        film(word / name, [RAMP] * 4, codec=codec)
    film(word / "4.avi", [RAMP] * 4)
    stills(word / "5", [grey.convert("RGB")] * 4, ".JPG", quality=95)
    stills(word / "6", [grey.convert(mode) for mode in ("RGBA", "LA", "P", "L")])
    stills(word / "7", [RAMP.astype(np.uint16) * 257] * 4)
    stills(word / "8", [grey, grey.resize((16, 12))] * 2)
    corpus = load_corpus(tmp_path, "mouth")
    assert corpus.takes.tolist() == list(range(1, 9))
    for clip in corpus.clips:
        assert clip.shape == (4, 24, 32)
        assert distance(clip, RAMP) < 2


def test_litter_is_ignored_and_other_files_are_reported(tmp_path):
    stills(tmp_path / "a/one/1", MOVING)
    litter = ".DS_Store README.md a/one/._2.mp4 a/one/1/Thumbs.db a/one/README __MACOSX/a/one/2.mp4"
    for name in litter.split():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("litter")
    corpus = load_corpus(tmp_path, "mouth")
    assert (len(corpus), corpus.problems) == (1, ())
    (tmp_path / "a/one/2.xyz").write_text("?")
    stills(tmp_path / "b/one/1", MOVING)
    text = summary(load_corpus(tmp_path, "mouth"))
    assert "a/one/2.xyz: left out" in text
    assert "is a copy of" in text


def test_names_stay_text_and_case_does_not_split_a_word(tmp_path):
    words = ["One", "one", "cafe\u0301", "caf\u00e9", "你好", "two words", "<b>", "$x_{1$", "=1+1"]
    for index, word in enumerate(words):
        stills(tmp_path / f"Zoë {index % 2}" / word / "1", [RAMP + index] * 3)
    corpus = load_corpus(tmp_path, "mouth")
    assert set(corpus.words) == {"one", "caf\u00e9", *words[4:]}
    assert len(load_corpus(tmp_path, "mouth", words=["ONE"])) == 2
    assert all(word in summary(corpus) for word in corpus.words)
    sheet = contact_sheet(corpus)
    drawn = {f"{stand_in_names(corpus).get(word, word)} 1" for word in corpus.words}
    assert {text.get_text() for text in sheet.axes[0].texts} == drawn
    assert set(stand_in_names(corpus)) <= {"你好"}
    assert render(sheet, 50).startswith(b"\x89PNG")  # $x_{1$ would not parse as maths


@pytest.mark.parametrize("fps", [25, 30, 60, "variable"])
def test_frame_rates_are_resampled_by_timestamp(tmp_path, fps):
    def level(time):
        return 128 + 80 * np.sin(2 * np.pi * time)

    uneven = np.r_[np.arange(0, 0.5, 0.01), np.linspace(0.5, 1, 11)]
    times = uneven if fps == "variable" else np.arange(fps + 1) / fps
    frames = [np.full((16, 16), round(level(time)), np.uint8) for time in times]
    film(
        tmp_path / "a/one/1.mp4",
        frames,
        **{"times": times + 2} if times is uneven else {"fps": fps},
    )
    clip = load_corpus(tmp_path, "mouth").clips[0]
    np.testing.assert_allclose(clip.mean(axis=(1, 2)), level(np.arange(26) / 25), atol=4)


def test_rotated_and_anamorphic_recordings_come_upright_and_unstretched(tmp_path):
    word = tmp_path / "a/one"
    for turns in 1, 2, 3:
        film(word / f"{turns}.mp4", [np.rot90(RAMP, -turns).copy()] * 3, rotation=90 * turns)
    film(word / "4.mp4", [np.array(Image.fromarray(RAMP).resize((16, 24)))] * 3, aspect=2)
    exif = Image.Exif()
    exif[0x0112] = 6
    stills(word / "5", [np.rot90(RAMP).copy()] * 3, ".jpg", exif=exif, quality=95)
    for clip in load_corpus(tmp_path, "mouth").clips:
        assert clip.shape == (3, 24, 32)
        assert distance(clip, RAMP) < 2.5


def test_words_are_recognised_through_stillness(tmp_path, small_corpus):
    rng = np.random.default_rng(0)
    padded = []
    for clip in small_corpus.clips:
        long = np.pad(clip, [rng.integers(10, 40, 2), (0, 0), (0, 0)], "edge")
        padded.append((long + rng.normal(0, 2, long.shape)).round().clip(0, 255))
    corpus = lipbook.Corpus(padded, small_corpus.words, small_corpus.speakers)
    write_folder(corpus, tmp_path)
    loaded = load_corpus(tmp_path, "mouth")
    for speaker, word, take, clip in zip(
        corpus.speakers, corpus.words, corpus.takes, small_corpus.clips, strict=True
    ):
        trimmed = loaded.select([word], [speaker]).clips[take - 1]
        assert len(clip) - 2 <= len(trimmed) <= len(clip) + 7
    model = lipbook.recognizer("dct", n_components=10).fit(small_corpus.clips, small_corpus.words)
    trimmed, untrimmed = (np.mean(model.predict(c.clips) == c.words) for c in (loaded, corpus))
    assert trimmed > max(untrimmed, 0.75)


def test_no_face_suggests_the_other_framing(tmp_path, small_corpus):
    write_folder(small_corpus.subset([0, 9]), tmp_path)
    with pytest.raises(ValueError, match=r"(?s)s01/one/1.mp4.*s02/one/2.mp4.*--framing mouth"):
        load_corpus(tmp_path)


def test_one_error_lists_every_bad_file_before_any_decoding(tmp_path):
    noise = list(np.random.default_rng(0).integers(0, 255, (20, 64, 64), np.uint8))
    word = tmp_path / "a/one"
    film(word / "good.mp4", noise)
    stills(word / "frames", noise[:3])
    stills(word / "photos", noise[:3], ".jpg")
    bad = [
        film(word / "cut.mp4", noise),
        film(word / "streamed.mp4", noise, options={"movflags": "faststart"}),
        film(word / "cut.webm", noise, codec="libvpx"),
        film(word / "cut.avi", noise, codec="mpeg4"),
        word / "frames/2.png",
        word / "photos/3.jpg",
    ]
    for path in bad:
        path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    (word / "empty.mov").touch()
    (word / "text.mp4").write_text("not a video")
    bad += [word / "empty.mov", word / "text.mp4", film(tmp_path / "a/stray.mp4", noise)]
    with pytest.raises(BadTakesError, match="(?s)Mend or remove.*--skip-bad") as error:
        load_corpus(tmp_path)
    # Had the sound takes been decoded, they would be listed too, for showing no face.
    places = [path.relative_to(tmp_path).as_posix() for path in bad]
    assert sorted(error.value.faults) == sorted(places)
    assert all(place in str(error.value) for place in places)
    rest = load_corpus(tmp_path, "mouth", skip_bad=True)
    assert len(rest) == 1
    assert all(place in "\n".join(rest.problems) for place in places)


def test_input_past_the_limits_is_refused(tmp_path):
    film(tmp_path / "a/one/hour.mp4", [RAMP] * 61, times=60 * np.arange(61))
    stills(tmp_path / "a/one/many", [RAMP[:1, :1]] * 751)
    stills(tmp_path / "a/one/huge", [RAMP])
    path = tmp_path / "a/one/huge/1.png"
    png = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", 32_000, 32_000) + png[24:29]
    path.write_bytes(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    limits = r"(?s)hour.mp4: .* 30 seconds.*1.png: .* 50 megapixels.*many: .*750 frames"
    with pytest.raises(ValueError, match=limits):
        load_corpus(tmp_path, "mouth")


def test_a_take_is_decoded_once_until_it_changes(tmp_path, monkeypatch):
    stills(tmp_path / "a/one/1", [RAMP + 7] * 3)
    first = load_corpus(tmp_path, "mouth")
    with monkeypatch.context() as patch:
        patch.setattr(Image, "open", None)
        assert load_corpus(tmp_path, "mouth").digest == first.digest
    stills(tmp_path / "a/one/1", [RAMP], numbers=[2])
    assert load_corpus(tmp_path, "mouth").clips[0][:, 0, 0].tolist() == [37, 30, 37]


def test_uneven_folders_run_the_protocols_that_can(tmp_path, small_corpus):
    write_folder(small_corpus.subset([0, 1, 2, 3, 4]), tmp_path)
    corpus, model = load_corpus(tmp_path, "mouth"), lipbook.recognizer("dct", n_components=5)
    assert len(lipbook.evaluate(model, corpus, "seen-speaker").predictions) == 2
    with pytest.raises(ValueError, match="speaker"):
        lipbook.evaluate(model, corpus, "unseen-speaker")


def test_writing_a_folder_harms_nothing(tmp_path, small_corpus):
    (tmp_path / "mine.txt").write_text("keep")
    with pytest.raises(FileExistsError):
        write_folder(small_corpus, tmp_path)
    with pytest.raises(ValueError, match="name of a folder"):
        write_folder(lipbook.Corpus([RAMP[None]], ["../up"], ["a"]), tmp_path / "new")
    with pytest.raises(ValueError, match="holds no recordings"):
        load_corpus(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]


def test_one_take_is_read_as_its_corpus_would_be(tmp_path):
    frames = [scene(opening=opening) for opening in speaking()]
    video = film(tmp_path / "a/one/1.mp4", frames)
    folder = stills(tmp_path / "a/one/2", frames)
    (folder / "._1.png").write_text("litter")
    for framing in "face", "mouth":
        corpus = load_corpus(tmp_path, framing)
        assert corpus.framing == framing
        for path, clip in zip((video, folder), corpus.clips, strict=True):
            np.testing.assert_array_equal(read_clip(path, framing), clip)
    recording = read_recording(video)
    assert (len(recording.whole), recording.mouth_moves) == (33, True)
    assert 8 <= recording.speech.start <= 12


def test_one_bad_take_raises_an_error_of_its_own_kind(tmp_path):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "notes.txt").write_text("no video")
    with pytest.raises(NoFaceError, match="wall.mp4: no face"):
        read_clip(film(tmp_path / "wall.mp4", MOVING))
    for name in "empty.mp4", "notes.txt", ".":
        with pytest.raises(RecordingError, match=str(tmp_path.name)):
            read_clip(tmp_path / name)
    with pytest.raises(FileNotFoundError, match="absent.mp4"):
        read_clip(tmp_path / "absent.mp4")


def test_tags_in_another_encoding_are_no_obstacle(tmp_path):
    path = film(tmp_path / "1.mp4", MOVING)
    clean = read_clip(path, "mouth")
    content = path.read_bytes()
    for tag in b"VideoHandler", b"Lavf":  # one of the stream, and one of the file
        assert tag in content
        content = content.replace(tag, "é".encode("latin-1") + tag[1:])
    path.write_bytes(content)
    assert np.array_equal(read_clip(path, "mouth"), clean)


@pytest.mark.parametrize("error", [FileNotFoundError, ValueError])
def test_a_fault_of_our_own_is_not_blamed_on_the_take(tmp_path, monkeypatch, error):
    def broken(frame):
        raise error("the detector is broken")

    path = film(tmp_path / "ann" / "yes" / "1.mp4", [RAMP + 7] * 3)
    monkeypatch.setattr("lipbook.corpus.recordings.following.find_faces", broken)
    with pytest.raises(error, match="^the detector is broken$"):
        read_clip(path)
    with pytest.raises(error, match="^the detector is broken$"):
        load_corpus(tmp_path, skip_bad=True)


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("mirror", [False, True])
def test_a_display_matrix_is_obeyed_as_ffmpeg_obeys_it(tmp_path, degrees, mirror):
    path = tmp_path / "1.mp4"
    with av.open(path, "w") as file:
        stream = file.add_stream("libx264", 25, {"crf": "5"})
        stream.codec_context.height, stream.codec_context.width = RAMP.shape
        file.mux(stream.encode(av.VideoFrame.from_image(Image.fromarray(RAMP))))
        file.mux(stream.encode())
    set_display_matrix(path, degrees, mirror)
    shown = np.rot90(RAMP, degrees // 90)
    frame = read_clip(path, "mouth")[0]
    assert distance(frame, shown[:, ::-1] if mirror else shown) < 2
    if which("ffmpeg"):
        subprocess.run(["ffmpeg", "-v", "error", "-i", path, tmp_path / "1.png"], check=True)
        assert distance(frame, np.asarray(Image.open(tmp_path / "1.png").convert("L"))) < 2


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("1.webm", "libvpx", {"live": "1"}),
        ("1.mp4", "libx264", {"movflags": "frag_keyframe+empty_moov"}),
    ],
)
def test_a_stream_with_no_duration_is_read_whole_and_refused_when_cut(
    tmp_path, name, codec, options
):
    noise = list(np.random.default_rng(0).integers(0, 255, (30, 32, 32), np.uint8))
    path = film(tmp_path / name, noise, codec=codec, options=options)
    assert len(read_recording(path, "mouth").whole) == 30
    content = path.read_bytes()
    for share in 0.3, 0.5, 0.7, 0.9:
        path.write_bytes(content[: round(share * len(content))])
        with pytest.raises(RecordingError, match="cut short"):
            read_clip(path, "mouth")


@pytest.mark.parametrize(
    "names",
    [
        ("color_001.jpg", "color_002.jpg", "depth_001.png", "depth_002.png"),
        ("1.png", "2.png", "1.jpg", "2.jpg"),
        ("1.png", "2.png", "1 (1).png"),
        ("1.png", "2.png", "thumbnail.png"),
    ],
)
def test_two_series_of_frames_in_a_take_are_named(tmp_path, names):
    (tmp_path / "a/one/1").mkdir(parents=True)
    for name in names:
        Image.fromarray(RAMP).save(tmp_path / "a/one/1" / name)
    with pytest.raises(BadTakesError, match="a/one/1: holds two series") as error:
        load_corpus(tmp_path, "mouth")
    assert names[0] in str(error.value)
    assert names[2] in str(error.value)


TIFFS = {
    "8 bits": lambda grey: grey,
    "10 bits": lambda grey: 4 * grey.astype(np.uint16),
    "12 bits": lambda grey: 16 * grey.astype(np.uint16),
    "16 bits": lambda grey: 257 * grey.astype(np.uint16),
    "big-endian": lambda grey: (257 * grey.astype(np.uint16)).astype(">u2"),
    "12-bit colour": lambda grey: np.dstack([16 * grey.astype(np.uint16)] * 3),
    "float to 1": lambda grey: (grey / 255).astype(np.float32),
    "float to 255": lambda grey: grey.astype(np.float32),
    "double": lambda grey: grey / 255,
    "float colour": lambda grey: np.dstack([grey / 255] * 3).astype(np.float32),
}


@pytest.mark.parametrize("kind", TIFFS)
@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (3, 2), (6, 1), (8, 3)])
def test_a_tiff_is_read_like_any_frame(tmp_path, kind, orientation, turns):
    frames = np.stack([RAMP, RAMP // 8])  # a dark frame must not be taken for a shallower one
    for number, frame in enumerate(frames):
        tag = (274, "H", 1, orientation)
        pixels = TIFFS[kind](np.rot90(frame, turns))
        colours = "rgb" if pixels.ndim == 3 else "minisblack"
        tifffile.imwrite(tmp_path / f"{number}.tif", pixels, photometric=colours, extratags=[tag])
    np.testing.assert_allclose(read_clip(tmp_path, "mouth"), frames, atol=1)


@pytest.mark.parametrize(
    ("names", "chosen"),
    [
        (["one", "one ", "one.", " One", "one\u00a0", "one\u200b"], "one"),
        (["1", "01", "001", "１"], "1"),
        (["s4", "s4 ", "S04"], "s4"),
        (["thank you", "thank  you", "Thank_you"], "thank you"),
    ],
)
def test_names_that_mean_the_same_are_one(tmp_path, names, chosen):
    for index, name in enumerate(names):
        stills(tmp_path / name / name / str(index), [frame + index for frame in MOVING])
    corpus = load_corpus(tmp_path, "mouth", words=[names[1]])
    assert set(corpus.words) == set(corpus.speakers) == {chosen}
    assert corpus.takes.tolist() == list(range(1, len(names) + 1))


def test_names_that_differ_stay_apart(tmp_path):
    words = ["0", "1", "10", "100", "1.5", "1.05", "really", "really?"]
    for index, word in enumerate(words):
        stills(tmp_path / "a" / word / "1", [frame + index for frame in MOVING])
    assert set(load_corpus(tmp_path, "mouth").words) == set(words)


def test_swapped_levels_are_noticed_and_can_be_named(tmp_path, small_corpus):
    right = small_corpus.select(words=["one", "two"])
    write_folder(lipbook.Corpus(right.clips, right.speakers, right.words), tmp_path)
    with pytest.raises(SwappedLevelsError, match="look swapped.*--levels word/speaker"):
        load_corpus(tmp_path, "mouth")
    corpus = load_corpus(tmp_path, "mouth", levels="word/speaker")
    assert corpus.words.tolist() == right.words.tolist()
    assert corpus.speakers.tolist() == right.speakers.tolist()
    assert set(load_corpus(tmp_path, "mouth", levels="speaker/word").speakers) == {"one", "two"}


def test_one_faceless_take_is_named_and_can_be_left_out(tmp_path):
    film(tmp_path / "a/one/1.mp4", [scene(opening=n) for n in speaking(2, 2)])
    film(tmp_path / "a/one/2.mp4", [0 * scene()] * 5)
    with pytest.raises(BadTakesError, match="a/one/2.mp4: no face.*\n.*--skip-bad") as error:
        load_corpus(tmp_path)
    assert "--framing" not in str(error.value)
    corpus = load_corpus(tmp_path, skip_bad=True)
    assert (len(corpus), corpus.problems) == (1, ("a/one/2.mp4: left out (no face was found)",))


def test_lower_faces_are_told_to_use_the_loose_framing(tmp_path):
    film(tmp_path / "a/one/1.mp4", [scene(opening=n)[120:190, 50:170] for n in speaking()])
    with pytest.raises(BadTakesError, match="look like lower faces.*--framing loose"):
        load_corpus(tmp_path)
    assert "--framing loose" in load_corpus(tmp_path, "mouth").problems[0]
    corpus = load_corpus(tmp_path, "loose")
    assert (corpus.framing, corpus.problems, corpus.clips[0].shape[1:]) == ("loose", (), (60, 80))


def test_like_remarks_are_one_problem(tmp_path):
    for number in range(1, 11):
        stills(tmp_path / f"a/one/{number}", [RAMP + number] * 3)
    (problem,) = load_corpus(tmp_path, "mouth").problems
    assert problem.startswith("a/one/1, a/one/2, ")
    assert problem.endswith("a/one/8 and 2 more: the mouth never moves")


def test_one_person_on_several_days_does_not_look_swapped(tmp_path, real_corpus):
    """Here the picture does change more with the word than with the "speaker"."""
    mine = real_corpus("avletters", speakers=["Bill"], words=["A", "B", "C"])
    write_folder(lipbook.Corpus(mine.clips, mine.words, [f"day{n}" for n in mine.takes]), tmp_path)
    assert load_corpus(tmp_path, "mouth").problems == ()


def test_ready_made_crops_draw_no_advice(tmp_path, small_corpus):
    write_folder(small_corpus.select(words=["one", "two"]), tmp_path)
    assert load_corpus(tmp_path, "mouth").problems == ()
