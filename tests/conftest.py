"""What every test shares."""

import pytest


@pytest.fixture(scope="session", autouse=True)
def private_cache(pytestconfig):
    """Keeps the tests out of the user's cache. Workers and runs share this one, so the C runtime compiles once."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MSC_CACHE_DIR", str(pytestconfig.rootpath / ".pytest_cache" / "msc"))
        yield
