"""The comparison behind `msc verify` and the differential tests notices what it should, and only that."""

import collections
import dataclasses
import enum
import os

import numpy as np
import pytest

from msc.comparison import Comparison
from msc.outcomes import copy_arguments, observe


@dataclasses.dataclass
class Point:
    x: int
    y: float


class Colour(enum.Enum):
    RED = "red"


def differences(got, expected, **options):
    return list(Comparison(**options).of_values("result", got, expected))


@pytest.mark.parametrize(
    ("got", "expected"),
    [
        (1.0 + 1e-12, 1.0),
        (0.0, 0),
        (np.float64(2), 2.0),
        (np.array([np.nan, -np.inf]), np.array([np.nan, -np.inf])),
        (np.float32([1, 1e-7]), np.float32([1, 0])),
        (collections.namedtuple("Point", "x y")(1, 2.0), Point(1, 2.0)),
        ("red", Colour.RED),
        ({"a": [1, None]}, collections.defaultdict(list, a=[1, None])),
    ],
)
def test_the_stated_limits_are_allowed(got, expected):
    assert differences(got, expected) == []


@pytest.mark.parametrize(
    ("got", "expected"),
    [
        (1.000001, 1.0),
        (2**62 + 1, 2**62),
        (5, 2**70),
        (1, 1.0),
        (2.0, np.float64(2)),
        (np.float64(2), np.float32(2)),
        (np.zeros(2, np.float32), np.zeros(2)),
        (np.zeros((1, 2)), np.zeros(2)),
        (np.float64(1), np.array(1.0)),
        (np.array([1e-20]), np.array([2e-20])),
        (np.array([1e30, 1.0, 2.0]), np.array([1e30, 1.1, 2.0])),
        (np.array([np.nan]), np.array([np.inf])),
        ([1], (1,)),
        ([1], [1, 2]),
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}),
        (None, 0),
        ("a", b"a"),
    ],
)
def test_other_differences_are_reported(got, expected):
    assert len(differences(got, expected)) == 1


@pytest.mark.parametrize(("got", "expected"), [(0.0, -0.0), (np.nextafter(1, 2), np.float64(1)), (0.0, 0)])
def test_exact_means_the_same_bits_and_type(got, expected):
    assert not differences(got, expected)
    assert differences(got, expected, exact=True)


def test_a_difference_names_its_place():
    [difference] = differences((0, {"w": np.array([[1, 2]])}), (0, {"w": np.array([[1, 3]])}))
    assert difference == "result[1]['w'][0, 1] is 2, but CPython's is 3 (1 of 2 elements differ)"


@pytest.mark.parametrize(
    ("function", "complaint"),
    [
        (lambda x: x.fill(1), "argument 1[0] is 1.0"),
        (lambda x: print("hello"), "printed 'hello\\n'"),
        (lambda x: os.write(1, b"native") and None, "printed 'native'"),
        (lambda x: x[5], "raised IndexError"),
    ],
)
def test_effects_are_compared(function, complaint):
    arguments = [np.zeros(2)]
    [difference] = Comparison().of_outcomes(observe(function, arguments), observe(lambda x: None, arguments))
    assert difference.startswith(complaint)
    assert not arguments[0].any()


def test_exceptions_are_compared_by_type():
    index_error, key_error = observe(lambda: [][0], []), observe(lambda: {}[0], [])
    assert not Comparison().of_outcomes(index_error, observe(lambda: ""[0], []))
    assert Comparison().of_outcomes(index_error, key_error)


def test_copies_keep_strides_and_overlap():
    whole = np.arange(6.0)
    first, (second,) = copy_arguments([whole, [whole[::-2]]])
    first[5] = 9
    assert second.strides == (-16,)
    assert second.tolist() == [9, 3, 1]
    assert whole[5] == 5
