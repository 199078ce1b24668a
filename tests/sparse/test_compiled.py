"""Sparse arrays do in compiled code what they do under CPython."""

from pathlib import Path

import pytest

from tests.nn.agreement import differences_in


@pytest.mark.parametrize("name", ["sparse_tensors", "scipy_sparse"])
def test_agrees_with_cpython(name, tmp_path):
    assert differences_in(Path(__file__).parent / "programs" / f"{name}.py", tmp_path) == []
