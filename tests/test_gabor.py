import numpy as np
import pytest
import scipy.fft
from PIL import Image
from scipy.signal import convolve2d, fftconvolve
from skimage.filters import gabor_kernel as skimage_kernel
from sklearn.decomposition import PCA

from lipbook.features import gabor
from lipbook.features.covariance import mean_and_covariance
from lipbook.features.spectral import FramePCA, Shrink, Spectrum

FRAMES = np.random.default_rng(0).random((90, 16, 32), dtype=np.float32)


def test_kernel_is_scikit_images_up_to_scale():
    k = gabor.wave_vectors()[1, 3]
    # scikit-image's y points down
    theirs = skimage_kernel(1 / 8, theta=-3 * np.pi / 8, sigma_x=8, sigma_y=8)
    ours = gabor.gabor_kernel(k, len(theirs) // 2)
    np.testing.assert_allclose(ours, 2 * np.pi * theirs, atol=1e-9)


@pytest.mark.parametrize("f", [2.0, 2**0.5])
def test_outputs_equal_direct_convolution(f):
    frame = FRAMES[0]
    blocks = [frame[:8, :16], frame[:8, 16:], frame[8:, :16], frame[8:, 16:]]
    ours = gabor.gabor_magnitudes(FRAMES[:1], f)[0]
    assert ours.size == 20_480
    for b, s, d in np.ndindex(gabor.POOL_SHAPE):
        kernel = gabor.gabor_kernel(gabor.wave_vectors(f)[s, d], 15)
        direct = np.abs(convolve2d(blocks[b], kernel, mode="same"))
        np.testing.assert_allclose(ours[b, s, d], direct, atol=1e-5 * direct.max())


@pytest.mark.parametrize(
    ("border", "mode"), [("reflect", "symmetric"), ("nearest", "edge"), ("wrap", "wrap")]
)
def test_border_rules_equal_convolution_of_the_padded_block(border, mode):
    ours = gabor.gabor_magnitudes(FRAMES[:1], border=border)[0, 0]
    for s, d in [(0, 1), (1, 6), (2, 4)]:
        kernel = gabor.gabor_kernel(gabor.wave_vectors()[s, d], 120)
        padded = np.pad(FRAMES[0, :8, :16].astype(float), 120, mode)
        direct = np.abs(fftconvolve(padded, kernel, mode="valid"))
        np.testing.assert_allclose(ours[s, d], direct, atol=1e-6)


@pytest.mark.parametrize("delta", [np.pi, 2 * np.pi])
def test_neighbors_equals_convolving_the_whole_mouth_and_then_cutting_it(delta):
    ours = gabor.gabor_magnitudes(FRAMES[:2], border="neighbors", delta=delta)[1]
    for s, d in np.ndindex(5, 8):
        kernel = gabor.gabor_kernel(gabor.wave_vectors()[s, d], 31, delta)
        whole = np.abs(fftconvolve(FRAMES[1].astype(float), kernel, mode="same"))
        blocks = [whole[:8, :16], whole[:8, 16:], whole[8:, :16], whole[8:, 16:]]
        np.testing.assert_allclose(ours[:, s, d], blocks, atol=1e-5 * whole.max())


@pytest.mark.parametrize("delta", [np.pi, 2 * np.pi])
def test_a_kernel_ignores_even_light_and_spreads_over_delta_radians(delta):
    k = gabor.wave_vectors()[1, 0]
    kernel = gabor.gabor_kernel(k, 60, delta)
    assert abs(kernel.sum()) < 1e-9
    envelope = np.abs(kernel[:, 60])  # along a stripe, where the wave is constant
    deviation = np.sqrt(np.average(np.arange(-60, 61) ** 2, weights=envelope))
    assert deviation * abs(k) == pytest.approx(delta)


def test_each_kernel_answers_most_to_its_own_grating():
    waves = gabor.wave_vectors().ravel()
    y, x = np.mgrid[200:-201:-1, -200:201]
    gratings = np.array([np.cos(k.real * x + k.imag * y).ravel() for k in waves])
    answers = np.abs([gratings @ gabor.gabor_kernel(k, 200).real.ravel() for k in waves])
    assert answers.argmax(axis=0).tolist() == answers.argmax(axis=1).tolist() == list(range(40))


def test_mirroring_a_frame_swaps_blocks_and_directions():
    plain, mirrored = gabor.gabor_magnitudes(np.stack([FRAMES[0], FRAMES[0, :, ::-1]]))
    swapped = mirrored[[1, 0, 3, 2]][:, :, -np.arange(8)][..., ::-1]
    np.testing.assert_allclose(plain, swapped, atol=1e-5)


@pytest.mark.parametrize("reading", [{}, {"border": "neighbors", "delta": np.pi}])
def test_each_sub_vector_gets_its_own_pca(reading):
    step = gabor.BlockGabor(n_components=3, **reading).fit([FRAMES[:20], FRAMES[20:]])
    ours = step.transform([FRAMES])[0]
    assert ours.shape == (90, 160, 3) and ours.dtype == np.float32
    pool = gabor.gabor_magnitudes(FRAMES, **reading).reshape(90, 160, 128).astype(float)
    for index in (0, 53, 159):
        theirs = PCA(3).fit_transform(pool[:, index])
        np.testing.assert_allclose(abs(ours[:, index]), abs(theirs), atol=1e-3 * theirs.std())


def test_rounding_noise_is_not_passed_on_as_a_feature():
    # A coarse kernel's outputs span far fewer than 60 dimensions in single precision.
    reduced = gabor.BlockGabor(n_components=60).fit_transform([FRAMES])[0]
    assert reduced[:, 0].std(axis=0).all() and reduced[:, 39, 0].any()
    assert not reduced[:, 39, 10:].any()


def test_shrink_equals_pillow():
    clip = np.random.default_rng(1).integers(256, size=(2, 61, 83), dtype=np.uint8)
    theirs = Image.fromarray(clip[1].astype(np.float32)).resize((32, 16), Image.Resampling.BILINEAR)
    np.testing.assert_allclose(Shrink().transform([clip])[0][1] * 255, theirs, atol=1e-3)


def test_pca_of_the_dct_is_pca_of_the_pixels():
    spectra = Spectrum("dct").transform([FRAMES])
    np.testing.assert_allclose(
        scipy.fft.idctn(spectra[0][0].reshape(16, 32), norm="ortho"), FRAMES[0], atol=1e-5
    )
    theirs = PCA(5, svd_solver="full").fit_transform(FRAMES.reshape(90, -1).astype(float))
    np.testing.assert_allclose(abs(FramePCA(5).fit_transform(spectra)[0]), abs(theirs), atol=1e-3)


def test_fft_magnitudes_keep_the_energy_and_ignore_circular_shifts():
    plain, shifted = Spectrum("fft").transform([FRAMES, np.roll(FRAMES, (3, 5), axis=(1, 2))])
    np.testing.assert_allclose(plain, shifted, atol=1e-5)
    np.testing.assert_allclose((plain**2).sum(1), (FRAMES**2).sum((1, 2)), rtol=1e-5)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (gabor.BlockGabor(n_components=91), "n_components=91.*from 1 to 90"),
        (gabor.BlockGabor(n_components=0), "n_components=0"),
        (gabor.BlockGabor(f=1), "f=1"),
        (gabor.BlockGabor(delta=0), "delta=0"),
        (gabor.BlockGabor(border="zeros"), "Did you mean 'zero'"),
    ],
)
def test_bad_settings_are_refused(step, message):
    with pytest.raises(ValueError, match=message):
        step.fit([FRAMES])


def test_the_weakest_components_are_not_rounding_noise(small_corpus):
    """Rounding differs between processors, as it does when the input is scaled."""
    frames = [clip.astype(np.float64) for clip in Shrink().transform(small_corpus.clips[:8])]
    step = gabor.BlockGabor().fit(frames)
    plain = np.concatenate(step.transform(frames))
    step.means_ = 3 * step.means_
    tripled = np.concatenate(step.transform([3 * clip for clip in frames]))
    assert (abs(tripled / 3 - plain) <= 1e-4 * plain.std(axis=0)).all()


@pytest.mark.parametrize("border", ["zero", "nearest"])
def test_the_convolution_matrix_gives_the_same_magnitudes(border):
    block = gabor.cut_blocks(FRAMES[:1])[0, 2].ravel()
    outputs = np.tensordot(block, gabor.convolution_matrix(border=border, delta=3), axes=1)
    ours = gabor.gabor_magnitudes(FRAMES[:1], border=border, delta=3)[0, 2]
    np.testing.assert_allclose(ours.reshape(40, 128), abs(outputs), atol=1e-12)


def test_batches_give_numpys_covariance_under_a_large_mean():
    values = 1e6 + np.random.default_rng(0).normal(size=(3, 50)) + np.arange(50)
    mean, covariance = mean_and_covariance(np.split(values.copy(), [1, 20], axis=1))
    np.testing.assert_allclose(mean, values.mean(axis=1), rtol=1e-14)
    np.testing.assert_allclose(covariance, np.cov(values, bias=True), rtol=1e-10)
