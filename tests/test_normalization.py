import numpy as np
import pytest
from scipy import ndimage
from skimage.transform import resize

from lipbook.features.normalization import Normalizer, unfold


def rotation(pose):
    cos, sin = np.cos(pose[2]), np.sin(pose[2])
    return np.exp(pose[3]) * np.array([[cos, -sin], [sin, cos]])


def moved(clip, pose):
    """The clip with a pose applied, by scipy."""
    inverse = np.linalg.inv(rotation(pose))[::-1, ::-1]
    centre = (np.array(clip.shape[1:]) - 1) / 2
    offset = centre - inverse @ (centre + clip.shape[2] * pose[1::-1])
    options = {"order": 1, "mode": "nearest", "output": np.float32}
    return np.array([ndimage.affine_transform(frame, inverse, offset, **options) for frame in clip])


@pytest.fixture(scope="module")
def normalizer(small_corpus):
    return Normalizer(symmetrize=False).fit(small_corpus.clips)


def test_poses_match_the_renderers(small_corpus, normalizer):
    truth = np.array([pose.mean(axis=0) for pose in small_corpus.poses])
    errors = normalizer.poses(small_corpus.clips)[:, :3] * (100, 100, 1) - truth[:, :3]
    errors[:, 1] -= errors[:, 1].mean()  # the template's height is a convention
    assert (np.sqrt((errors**2).mean(axis=0)) < (0.6, 1.0, 0.025)).all()


@pytest.mark.parametrize("name", ["synthetic", "avletters", "grid", "miracl"])
def test_known_moves_are_recovered(name, small_corpus, real_corpus):
    clips = (small_corpus if name == "synthetic" else real_corpus(name)).clips
    clips = clips[:: max(1, len(clips) // 30)]
    fitted = Normalizer().fit(clips)
    moves = np.random.default_rng(0).uniform(-1, 1, (len(clips), 4)) * (0.05, 0.05, 0.12, 0.1)
    expected = [
        [*rotation(move) @ pose[:2] + move[:2], *pose[2:] + move[2:]]
        for pose, move in zip(fitted.poses(clips), moves, strict=True)
    ]
    errors = abs(fitted.poses(list(map(moved, clips, moves))) - expected)
    assert (np.median(errors, axis=0) < np.median(abs(moves), axis=0) / 3).all()


def test_aligning_equals_scipys_warp():
    clip = np.random.default_rng(0).integers(256, size=(2, 65, 87), dtype=np.uint8)
    pose = np.array([0.04, -0.03, 0.2, 0.1])
    inverse = np.array([*-np.linalg.solve(rotation(pose), pose[:2]), *-pose[2:]])
    aligned = Normalizer(symmetrize=False).fit([clip]).align(clip, pose)
    np.testing.assert_allclose(aligned, moved(clip, inverse), atol=1e-3)


def test_symmetric_frames_and_halves_come_from_the_aligned_frames(small_corpus, normalizer):
    clips = small_corpus.clips
    aligned = normalizer.transform(clips)[0]
    symmetric = Normalizer().fit_transform(clips)[0]
    assert symmetric.shape == (len(clips[0]), 65, 87)
    np.testing.assert_allclose(symmetric, (aligned + aligned[..., ::-1]) / 2, atol=1e-3)
    np.testing.assert_array_equal(unfold(Normalizer(half=True).fit_transform(clips)[0]), symmetric)


@pytest.mark.parametrize(
    ("switch", "columns"), [("translate", [0, 1]), ("rotate", [2]), ("rescale", [3])]
)
def test_a_step_switched_off_does_nothing(small_corpus, switch, columns):
    poses = Normalizer(**{switch: False}).fit(small_corpus.clips).poses(small_corpus.clips)
    assert np.flatnonzero(~poses.any(axis=0)).tolist() == columns


def test_resolution_and_lighting_leave_the_pose_alone(small_corpus, normalizer):
    clip = small_corpus.clips[0]
    versions = [resize(clip, (len(clip), 3 * n, 4 * n), preserve_range=True) for n in (12, 90)]
    poses = normalizer.poses([clip, *versions, 0.3 * clip + 90, clip[:, 10:-10]])
    assert (np.ptp(poses, axis=0) < (0.01, 0.01, 0.02, 0.05)).all()


def test_blank_and_tiny_clips_stay_put():
    clips = [np.full(shape, 7, np.uint8) for shape in [(1, 1, 1), (3, 2, 300), (2, 90, 5)]]
    fitted = Normalizer().fit(clips)
    np.testing.assert_allclose(fitted.poses(clips), 0, atol=1e-6)
    np.testing.assert_allclose(np.concatenate(fitted.transform(clips)), 7, rtol=1e-5)


def test_a_bad_clip_is_named(normalizer):
    with pytest.raises(ValueError, match="clip 1 holds NaN"):
        normalizer.transform([np.ones((2, 9, 9)), np.full((2, 9, 9), np.nan)])


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (2, 2)])
@pytest.mark.parametrize("number", [-1e30, 1e30, np.inf, np.nan])
def test_no_pose_reads_outside_the_frame(normalizer, shape, number):
    clip = np.random.default_rng(0).uniform(1, 2, (2, *shape))
    for pose in np.diag([number] * 4):
        aligned = normalizer.align(clip, pose)
        assert clip.min() - 1e-6 <= aligned.min() <= aligned.max() <= clip.max() + 1e-6


@pytest.mark.parametrize("symmetrize", [False, True])
def test_a_fine_clip_is_averaged_over_each_cell(symmetrize):
    clip = np.random.default_rng(0).integers(256, size=(2, 3 * 65, 3 * 87), dtype=np.uint8)
    expected = clip.reshape(2, 65, 3, 87, 3).mean(axis=(2, 4))
    if symmetrize:
        expected = (expected + expected[..., ::-1]) / 2
    fitted = Normalizer(symmetrize=symmetrize, half=True).fit([clip])
    np.testing.assert_allclose(fitted.align(clip, np.zeros(4)), expected[..., :44], atol=1e-3)
