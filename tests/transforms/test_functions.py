"""Every function in `functions/` has the derivatives that finite differences give."""

import functools
import os
from pathlib import Path

import pytest

from tests.transforms.building import Build, functions_in
from tests.transforms.checks import CHECKS

NAMES = {path: list(functions_in(path)) for path in sorted((Path(__file__).parent / "functions").glob("*.py"))}


def runs():
    """Each function is checked at first order on the VM, and some in another way too. MSC_SWEEP asks for all."""
    others = [("first_order", "native"), *((check, "vm_typed") for check in CHECKS if check != "first_order")]
    for path, names in NAMES.items():
        yield path, tuple(names), "first_order", "vm_typed"
        for at, other in enumerate(others):
            yield path, tuple(names if os.environ.get("MSC_SWEEP") else names[at :: len(others) + 1]), *other


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    return functools.lru_cache(1)(lambda *run: Build(*run, tmp_path_factory.mktemp("transforms")))


@pytest.mark.parametrize(
    ("run", "name"),
    [
        pytest.param(
            run,
            name,
            id=f"{run[0].stem}-{name}-{run[2]}-{run[3]}",
            marks=pytest.mark.xdist_group(f"{run[0].stem}-{run[2]}-{run[3]}"),
        )
        for run in runs()
        for name in run[1]
    ],
)
def test_agrees_with_finite_differences(build, run, name):
    build(*run).verify(name)
