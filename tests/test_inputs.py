"""Generated arguments fit their signature, and suit the functions that people write."""

import sys
from dataclasses import dataclass

import numpy as np
import pytest

from msc.engines import check_arguments
from msc.inputs import generate
from msc.runtime.schema import FLOAT, INT, NONE, ExportSpec, Parameter, RecordType
from msc.runtime.signatures import parse_types


@dataclass
class Config:
    steps: int
    rate: float


def generated(signature, **options):
    types = parse_types(signature, {"Config": RecordType("Config", ("steps", "rate"), (INT, FLOAT))}.get)
    return types, list(generate(types, sys.modules[__name__], count=12, **options))


@pytest.mark.parametrize(
    "signature",
    [
        "f32[n, 3], u8[n<=4, ?<=2], bool[], c64[m, m], f16, i8",
        "bool, int, float, complex, str, bytes, None",
        "list[f64[n]], {w: f32[n, k], b: (int, f32[k])}, dict[str, int], set[int], int | None, Config",
    ],
)
def test_arguments_fit(signature):
    types, calls = generated(signature)
    export = ExportSpec("f", "f", tuple(Parameter(f"p{at}", type_) for at, type_ in enumerate(types)), NONE)
    assert len(calls) == 12
    for arguments in calls:
        check_arguments([export], arguments)


def test_integers_are_valid_indices():
    for table, indices, row in generated("f64[?, 5], i64[m], int")[1]:
        assert 0 <= indices.min() <= indices.max() < min(table.shape)
        assert 0 <= row <= min(table.shape)


def test_some_square_matrix_is_positive_definite():
    assert any(len(a) > 1 and (a == a.T).all() and np.linalg.eigvalsh(a)[0] > 0 for (a,) in generated("f64[n, n]")[1])


def test_a_chosen_size_keeps_to_its_bound():
    assert {x.shape for (x,) in generated("f32[n, m<=7, 2]", size=50)[1]} == {(50, 7, 2)}
