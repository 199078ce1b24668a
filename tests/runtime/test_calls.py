"""Values cross the boundary unchanged, and wrong arguments are refused by name, natively and through `wire` alike."""

import dataclasses
import functools
import inspect
import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

from msc.runtime import wire
from tests.runtime.fake_model import STATELESS


def run_in_python(entry, words):
    """The entries of fake_model.c that these tests call, on the words of `wire`."""
    match entry, words:
        case "scale", [x, size, _, factor]:
            return [x * factor, 0, size, 1]
        case "add_into", [target, size, _, source, _, _, fail]:
            target += source
            if fail:
                raise wire.EntryError(
                    wire.exception_for("IndexError", f"index -9 is out of bounds for size {size}", "model.py:7"), ()
                )
            return []
        case "was_contiguous", [*_, contiguous]:
            return [contiguous]
        case "append", [count, *items]:
            if items[-1] < 0:
                raise wire.EntryError(ValueError("negative"), [count + 1, *items])
            return [count + 1, *items, count]
        case "move", [x, y]:
            return [x + 1, y]
        case "total", _:
            return [sum(word.sum() for word in words if isinstance(word, np.ndarray))]
        case _:
            return words


@pytest.fixture(params=["native", "wire"])
def model(request, fake):
    def call(specs, *args, **kwargs):
        return wire.call(specs, run_in_python, args, kwargs)

    groups = itertools.groupby(STATELESS, key=lambda export: export.name)
    in_python = SimpleNamespace(**{name: functools.partial(call, list(group)) for name, group in groups})
    return fake if request.param == "native" else in_python


@dataclasses.dataclass
class Point:
    x: float
    y: int


def test_scalars_keep_their_values_and_types(model):
    values = (
        *(True, -(2**63), -0.5, 1 - 2j, np.True_, np.int8(-3), np.uint16(65535), np.uint64(2**64 - 1)),
        *(np.float16(1.5), np.float32(0.1), np.complex64(3 + 4j), np.int32(-7), np.uint8(200)),
    )
    assert repr(model.scalars(values)) == repr(values)
    widened = (np.True_, np.int16(2), 3, 4.0, True, 5, 6, 7, 8.0, 9, 10, np.int64(11), True)
    result = model.scalars(widened)
    assert result == widened
    assert list(map(type, result)) == list(map(type, values))
    assert model.nothing() is None


@pytest.mark.parametrize("value", [3, 3.0, np.float32(3), "", "naïve\0✓", b"\xff\0"])
def test_the_signature_that_fits_exactly_is_picked(model, value):
    assert repr(model.same(value)) == repr(value)


def test_the_first_signature_that_fits_once_widened_is_picked(model):
    assert repr(model.same(np.int8(3))) == "3"
    assert repr(model.same(np.float64(3))) == "3.0"
    with pytest.raises(
        TypeError, match=r"(?s)no signature fits.*same\(x: bytes\) -> bytes: argument 'x' must be bytes"
    ):
        model.same(None)


def test_keywords_and_defaults(model):
    x = np.arange(3.0)
    for result in (model.scale(x), model.scale(factor=2, x=x), model.scale(x, **{"".join(["fac", "tor"]): 2.0})):
        np.testing.assert_array_equal(result, x * 2)


def test_containers(model):
    assert list(model.pairs([("b", 1.5), ("a", None), ("c", 2)]).items()) == [("b", 1.5), ("a", None), ("c", 2.0)]
    assert model.distinct([3, 3, 4]) == {3, 4}
    assert model.listed(frozenset([5])) == [5]
    point = model.to_point({"the y": 2, "x": 1.0})
    assert repr(point) == "Point(x=1.0, y=2)"
    assert model.from_point(point) == model.from_point(Point(1, np.int32(2))) == {"x": 1.0, "the y": 2}
    assert model.total(None, []) == 0
    assert model.total(np.ones(2), [np.ones(2), np.ones(4)[::2]]) == 6


def test_changed_containers_reach_the_caller_even_after_an_exception(model):
    items, point = [1, np.int8(2)], Point(1.0, 2)
    assert model.append(items, item=3) == 2
    with pytest.raises(ValueError, match="negative"):
        model.append(items, -1)
    model.move(point)
    assert (items, point) == ([1, 2, 3, -1], Point(2.0, 2))


def unaligned(values):
    array = np.frombuffer(bytearray(8 * len(values) + 1), np.float64, offset=1)
    array[:] = values
    return array


@pytest.mark.parametrize(
    "make",
    [lambda: np.arange(6.0), lambda: np.arange(12.0)[::-2], lambda: np.eye(6)[:, 1], lambda: unaligned(range(6))],
)
@pytest.mark.parametrize("fail", [False, True])
def test_arrays_of_any_layout_are_written_in_place(model, make, fail):
    target, expected = make(), make() + 5
    try:
        model.add_into(target, np.broadcast_to(5.0, 6), fail)
    except IndexError as error:
        assert (str(error), error.__notes__) == ("index -9 is out of bounds for size 6", ["raised at model.py:7"])
    else:
        assert not fail
    np.testing.assert_array_equal(target, expected)


def test_overlap_is_judged_exactly(model):
    starts_and_steps = [(start, step) for start in (0, 1, 6, 12, 13) for step in (1, 2, 3, -2) if start + 3 * step >= 0]
    for (a, a_step), (b, b_step) in itertools.product(starts_and_steps, repeat=2):
        data = np.arange(30.0)
        target, source = data[a::a_step][:4], data[b::b_step][:4]
        if np.shares_memory(target, source):
            with pytest.raises(ValueError, match="'target' is written to, but overlaps argument 'source'"):
                model.add_into(target, source, False)
        else:
            expected = target + source
            model.add_into(target, source, False)
            np.testing.assert_array_equal(target, expected)


def test_the_entry_learns_the_callers_order(model):
    x = np.zeros((2, 2), np.float32)
    assert (model.was_contiguous(x), model.was_contiguous(x.T), model.was_contiguous(x[:, :0])) == (True, False, True)


def test_a_memory_map_is_an_array(model, tmp_path):
    mapped = np.memmap(tmp_path / "data", np.float64, "w+", shape=3)
    model.add_into(mapped, np.ones(3), False)
    assert mapped.tolist() == [1, 1, 1]


X = np.zeros(3)


class Tensor:
    """Of another library."""

    __dlpack__, __dlpack_device__ = X.__dlpack__, X.__dlpack_device__


@pytest.mark.parametrize(
    ("name", "args", "kind", "message"),
    [
        ("scale", ([1.0],), TypeError, "'x' must be a NumPy array of float64, not list"),
        ("scale", (X.astype("f4"),), TypeError, "'x' must be an array of float64, not an array of float32"),
        ("scale", (X.astype(">f8"),), TypeError, "'x' must be an array of float64 in native byte order"),
        ("scale", (np.ma.array(X),), TypeError, "'x' must be a NumPy array of float64, not numpy.ma"),
        ("scale", (Tensor(),), TypeError, "'x' must be a NumPy array of float64, not .*Tensor"),
        ("scale", (X[None],), ValueError, "'x' must have rank 1, not 2"),
        ("scale", (X, "2"), TypeError, "'factor' must be float, not str"),
        ("scale", (), TypeError, "missing the argument 'x'"),
        ("scale", (X, 1.0, 2), TypeError, "takes 2 arguments"),
        ("caught", (1.0,), TypeError, "'number' must be int, not float"),
        ("caught", (2**63,), OverflowError, "'number' does not fit int64"),
        ("say", ("\ud800",), ValueError, "'text' cannot be encoded"),
        ("was_contiguous", (np.zeros((3, 1), "f4"),), ValueError, "'x' has size 3 on axis 0, which must be 2"),
        ("was_contiguous", (np.zeros((2, 5), "f4"),), ValueError, "size 5 on axis 1, which must be at most 4"),
        ("add_into", (X, np.zeros(2), False), ValueError, "'source' has size 2 on axis 0, but n is 3 in argument 'tar"),
        (
            "add_into",
            (np.broadcast_to(X, 3), np.ones(3), False),
            ValueError,
            "'target' is written to, but is read-only",
        ),
        ("add_into", (as_strided(X, (3,), (0,)), np.ones(3), False), ValueError, "overlaps itself"),
        ("total", (None, [X, X[1:]]), ValueError, r"'rest\[1\]' has size 2 on axis 0, but n is 3"),
        ("total", (X[None], []), ValueError, "'first' must have rank 1"),
        ("to_point", ({"x": 1.0},), TypeError, "'fields' must have the keys"),
        ("from_point", ((1.0, 2),), TypeError, "'point' must be a Point"),
        ("pairs", ([("a", 1.0, 2)],), TypeError, r"'items\[0\]' must be a tuple of 2"),
    ],
)
def test_a_wrong_argument_is_named(model, name, args, kind, message):
    with pytest.raises(kind, match=rf"{name}\(\): .*{message}"):
        getattr(model, name)(*args)


def test_wrong_keywords(model):
    with pytest.raises(TypeError, match="unexpected keyword argument 'y'"):
        model.scale(X, y=1)
    with pytest.raises(TypeError, match="multiple values for argument 'x'"):
        model.scale(X, x=X)


@pytest.mark.parametrize(
    ("kind", "message", "base"),
    [
        ("ZeroDivisionError", "división " * 500, ZeroDivisionError),
        ("TooBig RangeError ValueError", "", ValueError),
        ("KeyError", "'a'", KeyError),
        ("KeyError", "Point(x=1)", KeyError),
        ("LinAlgError ValueError", "Singular matrix", np.linalg.LinAlgError),
        ("AxisError ValueError", "axis 3 is out of bounds", np.exceptions.AxisError),
        ("UnicodeDecodeError", "invalid start byte", UnicodeDecodeError),
        ("TimeoutError ValueError", "a class that hides a built-in one", ValueError),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_exception_keeps_its_class_message_and_place(fake, kind, message, base):
    with pytest.raises(base) as caught:
        fake.throw(kind, message, "model.py:12")
    error = caught.value
    assert (type(error).__name__, str(error), error.__notes__) == (kind.split()[0], message, ["raised at model.py:12"])


def test_a_models_exception_classes_are_made_once(fake):
    with pytest.raises(ValueError) as base:
        fake.throw("RangeError ValueError", "", "")
    with pytest.raises(base.type):
        fake.throw("TooBig RangeError ValueError", "", "")


def test_an_export_looks_like_a_function(fake):
    assert (fake.scale.__name__, str(inspect.signature(fake.scale))) == ("scale", "(x, factor=2.0)")
    assert fake.scale.__doc__ == "scale(x: f64[n], factor: float = 2.0) -> f64[?]"
