"""What every test shares."""

import gc

import pytest


def pytest_collection_finish():
    """Collecting leaves a large heap that never dies, and the compiler makes little cyclic garbage."""
    gc.freeze()
    gc.set_threshold(100_000)


@pytest.fixture(scope="session", autouse=True)
def private_cache(pytestconfig):
    """Keeps the tests out of the user's cache. Workers and runs share this one, so the C runtime compiles once."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MSC_CACHE_DIR", str(pytestconfig.rootpath / ".pytest_cache" / "msc"))
        yield
