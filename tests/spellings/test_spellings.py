"""One encoder in three authors' spellings is right in each, and builds to the same kernels."""

import dataclasses
from pathlib import Path

import numpy as np
import pytest

import msc
from msc.compiler.ir.printer import print_function
from msc.driver import Compilation
from msc.settings import Settings

pytestmark = pytest.mark.xdist_group("spellings")

SPELLINGS = ("with_classes", "with_einsum", "in_place")


@pytest.fixture(scope="module")
def compilations():
    return {name: Compilation(Path(__file__).with_name(f"{name}.py"), Settings()) for name in SPELLINGS}


def kernels(compilation):
    functions = compilation.kernels.functions.values()
    return sorted(print_function(dataclasses.replace(each, name="")) for each in functions if each.kernel)


@pytest.mark.parametrize("name", SPELLINGS[1:])
def test_the_same_kernels(compilations, name):
    expected = kernels(compilations[SPELLINGS[0]])
    assert expected
    assert kernels(compilations[name]) == expected


@pytest.mark.parametrize("name", SPELLINGS)
def test_agrees_with_cpython(compilations, name, tmp_path):
    built = msc.load(compilations[name].write(tmp_path / name))
    for batch, length in [(1, 1), (3, 7), (2, 64)]:
        ids = np.random.default_rng(0).integers(100, size=(batch, length))
        mask = (np.arange(length) < length - np.arange(batch)[:, None]).astype(np.float32)
        expected = compilations[name].analysis.functions["encode"](ids, mask)
        np.testing.assert_allclose(built.encode(ids, mask), expected, atol=2e-5, rtol=0, strict=True)
