"""What every test shares."""

import pytest


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keeps the tests out of the user's cache, and the user's cache out of the tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MSC_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield
