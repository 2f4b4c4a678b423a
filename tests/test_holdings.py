"""Data that people already hold: zips, manifests and arrays."""

import shutil

import numpy as np
import pytest
from filming import RAMP, film, stills
from packing import zipped

from lipbook import load_corpus
from lipbook.corpus import BadTakesError, write_arrays, write_folder
from lipbook.corpus.manifest import read_manifest


@pytest.fixture(scope="module")
def folder(tmp_path_factory, small_corpus):
    """Two speakers, two words, two takes."""
    folder = tmp_path_factory.mktemp("held") / "class"
    write_folder(small_corpus.select(["one", "two"], ["s01", "s02"]), folder)
    return folder


@pytest.fixture(scope="module")
def expected(folder):
    return load_corpus(folder, "mouth")


def entries(folder, prefix=""):
    videos = sorted(folder.rglob("*.mp4"))
    return {prefix + path.relative_to(folder).as_posix(): path.read_bytes() for path in videos}


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


@pytest.mark.parametrize("prefix", ["", "class/", "Desktop/class/", "class\\"])
def test_a_zip_is_read_like_its_folder(tmp_path, folder, expected, prefix):
    litter = {"__MACOSX/class/s01/one/._1.mp4": b"?", f"{prefix}.DS_Store": b"?", "empty/": b""}
    path = save(tmp_path / "class.ZIP", zipped(entries(folder, prefix) | litter))
    corpus = load_corpus(path, "mouth")
    assert (corpus.digest, corpus.name, corpus.problems) == (expected.digest, "class", ())


@pytest.mark.parametrize("all_in_one", [False, True])
def test_students_zip_their_folder_or_its_contents(tmp_path, folder, expected, all_in_one):
    handed_in = {
        "submission 17/takes.zip": zipped(entries(folder / "s01", "s01/")),
        "s02.zip": zipped(entries(folder / "s02")),
    }
    for name, content in handed_in.items():
        save(tmp_path / "class" / name, content)
    path = save(tmp_path / "all.zip", zipped(handed_in)) if all_in_one else tmp_path / "class"
    corpus = load_corpus(path, "mouth")
    assert (corpus.digest, corpus.problems) == (expected.digest, ())


def test_a_second_session_adds_takes_and_a_repeated_download_does_not(tmp_path, folder):
    first = zipped(entries(folder / "s01", "ann/"))
    save(tmp_path / "ann.zip", first)
    save(tmp_path / "ann (1).zip", first)
    save(tmp_path / "ann (2).zip", zipped(entries(folder / "s02", "ann/")))
    corpus = load_corpus(tmp_path, "mouth")
    assert (corpus.takes.tolist(), corpus.problems) == ([1, 2, 3, 4] * 2, ())


def test_zips_of_different_students_with_one_folder_name_are_reported(tmp_path, folder):
    for speaker in "s01", "s02":
        save(tmp_path / f"{speaker}.zip", zipped(entries(folder / speaker, "videos/")))
    assert "s01.zip, s02.zip" in load_corpus(tmp_path, "mouth").problems[0]


def test_accents_survive_a_zip_that_does_not_declare_its_encoding(tmp_path, folder):
    content = zipped({"a/cafXX/1.mp4": (folder / "s01/one/1.mp4").read_bytes()})
    path = save(tmp_path / "a.zip", content.replace(b"cafXX", "café".encode()))
    assert load_corpus(path, "mouth").words.tolist() == ["café"]


def test_bad_zips_are_named_with_the_bad_takes_in_good_ones(tmp_path, folder):
    root = tmp_path / "class"
    good = entries(folder / "s01", "s01/")
    save(root / "s01.zip", zipped(good | {"s01/one/3.mp4": b""}))
    save(root / "cut.zip", zipped(good)[:-50])
    save(root / "climbs.zip", zipped({"../../up.mp4": b"x"}))
    with pytest.raises(BadTakesError) as error:
        load_corpus(root, "mouth")
    assert set(error.value.faults) == {"s01.zip/s01/one/3.mp4", "cut.zip", "climbs.zip"}
    assert len(load_corpus(root, "mouth", skip_bad=True)) == 4
    assert not list(tmp_path.parent.glob("up.mp4"))


def manifest_text(folder):
    rows = [f"class/{name},{name[:3]},{name[4:7]}" for name in entries(folder)]
    return "\n".join(["file,speaker,word", *rows])


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n") + "\r\n,,\r\n",
        lambda text: "sep=;\n" + text.replace(",", ";"),
        lambda text: text.replace(",", "\t").replace("/", "\\"),
        lambda text: (
            "Our takes,,\n\n" + text.replace("file,speaker,word", "File , SPEAKER,Word,notes")
        ),
        lambda text: text.replace(",s01,", ', "s01 ",').replace(",two", ",Two", 1),
    ],
)
def test_a_manifest_is_read_however_a_spreadsheet_saves_it(folder, expected, change):
    path = save(folder.parent / "takes.csv", change(manifest_text(folder)).encode())
    corpus = load_corpus(path, "mouth")
    assert (corpus.digest, corpus.name) == (expected.digest, "takes")


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mp4", "libx264"), ("a.webm", "libvpx"), ("a.avi", "mpeg4"), ("a.m2ts", "libx264")],
)
def test_start_and_end_cut_takes_from_a_long_video(tmp_path, name, codec):
    """Frame t has the grey level 20 + 2 (t mod 100), and the video is past the limit for a take."""
    frames = [np.full((16, 16), 20 + 2 * (t % 100), np.uint8) for t in range(900)]
    film(tmp_path / name, frames, codec=codec)
    times = ["0;0,4", "0,2;0,6", "0:33.2;0:33.6", "35.6;"]
    rows = ["file;speaker;word;start;end", *(f"{name};a;one;{span}" for span in times)]
    corpus = load_corpus(save(tmp_path / "a.csv", "\n".join(rows).encode()), "mouth")
    for clip, first in zip(corpus.clips, (0, 5, 30, 90), strict=True):
        np.testing.assert_allclose(
            clip.mean(axis=(1, 2)), 20 + 2 * np.arange(first, first + 10), atol=1.5
        )


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("path,who,word\na.mp4,a,one", "no line that names the columns file, speaker, word"),
        ("file,speaker,word", "lists no recordings"),
        ("file,speaker,word\na.mp4,,one\na.mp4,a", "line 2: has no speaker\n.*line 3: has no word"),
        ("file,speaker,word\na.mp4,a,yes, please", "line 2: has more cells"),
        ('file,speaker,word\na.mp4,a,"one\na.mp4,a,two', "closing quote"),
        ("file,speaker,word,word\na.mp4,a,one,two", "two columns called 'word'"),
        ("file,speaker,word,start (ms)\na.mp4,a,one,200", "Call it 'start'"),
        ("file,speaker,word,start,end\na.mp4,a,one,0.3,0.1", "not after its start"),
        ("file,speaker,word,start,end\na.mp4,a,one,soon,", "line 2: its start is 'soon'"),
        ("file,speaker,word,start,end\na.mp4,a,one,100,300", "line 2: .*in seconds"),
        ("file,speaker,word,start,end\na.mp4,a,one,0,9", "line 2: ends after 0.36 seconds"),
        ("file,speaker,word,start,end\nframes,a,one,0,1", "has no times"),
        ("file,speaker,word\na.mp4,a,one\nb.mp4,a,two", "b.mp4 on line 3: does not exist"),
        ("file,speaker,word\na.mp4,a,café", "CSV UTF-8"),
    ],
)
def test_a_bad_manifest_names_the_cause(tmp_path, lines, message):
    film(tmp_path / "a.mp4", [RAMP] * 10)
    stills(tmp_path / "frames", [RAMP] * 3)
    with pytest.raises(ValueError, match=message):
        load_corpus(save(tmp_path / "a.csv", lines.encode("cp1252")), "mouth")


def test_a_manifest_may_have_other_columns(tmp_path):
    path = save(tmp_path / "a.csv", b'file,transcript,end\nx/a.mp4,"yes, please",1:02.5')
    (row,) = read_manifest(path, required=("file", "transcript"))
    assert (row.line, row.file, row.start, row.end) == (2, tmp_path / "x/a.mp4", None, 62.5)
    assert row.cells["transcript"] == "yes, please"


def test_arrays_come_back_as_they_were_saved(tmp_path, folder):
    shutil.copytree(folder, tmp_path / "class")
    (tmp_path / "class/s01/one/3.mp4").touch()
    corpus = load_corpus(tmp_path / "class", "loose", skip_bad=True)
    write_arrays(corpus, tmp_path / "class.npz")
    again = load_corpus(tmp_path / "class.npz")
    assert (again.digest, again.name, again.framing) == (corpus.digest, "class", "loose")
    assert again.problems == corpus.problems != ()
    assert len(load_corpus(tmp_path / "class.npz", words=["ONE"], speakers=["s01"])) == 2


def test_arrays_may_be_stacked_padded_joined_or_in_colour(tmp_path):
    stack = np.random.default_rng(0).integers(0, 255, (12, 5, 6, 8), np.uint8)
    lengths = np.arange(12) % 4 + 2
    ragged = [clip[:length] for clip, length in zip(stack, lengths, strict=True)]
    labels = {"words": np.array(["yes", "no"] * 6, "S"), "speakers": np.arange(12) // 4}
    layouts = [
        ({"clips": stack}, stack),
        ({"clips": np.stack([stack] * 3, axis=-1)}, stack),
        ({"clips": stack, "lengths": lengths}, ragged),
        ({"clips": np.concatenate(ragged), "lengths": lengths}, ragged),
        ({f"arr_{index}": clip for index, clip in enumerate(ragged)}, ragged),
    ]
    for arrays, clips in layouts:
        np.savez(tmp_path / "a.npz", **arrays, **labels)
        corpus = load_corpus(tmp_path / "a.npz")
        assert (corpus.words[1], corpus.speakers[11]) == ("no", "2")
        assert all(map(np.array_equal, corpus.clips, clips))


class Planted:
    """Unpickling it would make a folder."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.mkdir, ()


def test_bad_arrays_are_refused_and_never_unpickled(tmp_path):
    path = tmp_path / "a.npz"
    good = {"clips": np.zeros((1, 2, 3, 4)), "words": ["a"], "speakers": ["x"]}
    cases = [
        ({"X": good["clips"], "y": ["a"]}, "it holds X, y. Expected `words`"),
        (good | {"words": np.array([Planted(tmp_path / "ran")])}, "`words` .* Python objects"),
        (good | {"lengths": [7]}, "does not fit"),
        (good | {"words": ["a", "b"]}, "words has shape"),
        (good | {"speakers": [np.nan]}, "clip 0 has no label"),
    ]
    for arrays, message in cases:
        np.savez(path, **arrays)
        with pytest.raises(ValueError, match=f"a.npz: .*{message}"):
            load_corpus(path)
    assert not (tmp_path / "ran").exists()
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(ValueError, match="cut short"):
        load_corpus(path)
