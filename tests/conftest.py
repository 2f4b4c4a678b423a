import os

import pytest

import lipbook

if "PYTEST_XDIST_WORKER" in os.environ:  # the workers fill the cores, and BLAS would fight them
    os.environ.update(OPENBLAS_NUM_THREADS="1", VECLIB_MAXIMUM_THREADS="1")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """A cache for this run, which its workers share. Yields the setting that it replaced."""
    users_setting = os.environ.get("LIPBOOK_CACHE", "")
    folder = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        folder = folder.parent
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LIPBOOK_CACHE", str(folder / "cache"))
        yield users_setting


@pytest.fixture(scope="session")
def small_corpus(private_cache):
    """Four synthetic speakers, four words, two takes."""
    return lipbook.load_corpus("synthetic", synthetic={"n_speakers": 4})


@pytest.fixture(scope="session")
def real_corpus(private_cache):
    """Load a real corpus by name, or skip."""

    def load(name, **options):
        folder = os.environ.get("LIPBOOK_DATA")
        if not folder or not os.path.isdir(os.path.join(folder, name)):  # noqa: PTH112, PTH118
            pytest.skip(f"needs the {name} corpus in $LIPBOOK_DATA (lipbook fetch {name})")
        return lipbook.load_corpus(name, **options)

    return load
