"""Printing, and floats as text and as f16."""

import contextlib
import io
from types import SimpleNamespace

import numpy as np
import pytest

import msc

EDGES = [
    0.0,
    -0.0,
    0.1,
    0.5,
    2.5,
    100.0,
    1e-4,
    9.999e-5,
    1e15,
    1e16,
    1e22,
    1e23,
    999999.9,
    1e6,
    np.inf,
    -np.inf,
    np.nan,
]


def random_floats(dtype, count):
    return np.frombuffer(np.random.default_rng(0).bytes(count * np.dtype(dtype).itemsize), dtype)


def test_repr_is_cpythons(fake):
    numbers = [*EDGES, *(2.0**power for power in range(-1074, 1024)), *random_floats(np.float64, 5000).tolist()]
    numbers += np.random.default_rng(1).normal(0, 100, 2000).round(3).tolist()
    assert [fake.format(x, ord("r"), 0) for x in numbers] == list(map(repr, numbers))


def test_the_text_of_an_f32_is_numpys(fake):
    numbers = [*np.float32([*EDGES, *(2.0**power for power in range(-149, 128))]), *random_floats(np.float32, 5000)]
    assert list(map(fake.format32, numbers)) == list(map(str, numbers))


@pytest.mark.parametrize("code", "efg")
def test_format_codes_are_cpythons(fake, code):
    numbers = [*EDGES, -1.7e308, *random_floats(np.float64, 200).tolist()]
    for precision in (0, 1, 6, 17, 400):
        assert [fake.format(x, ord(code), precision) for x in numbers] == [f"{x:.{precision}{code}}" for x in numbers]


@pytest.mark.parametrize("by_way_of", [np.float64, np.float32])
def test_f16_conversions_are_numpys(fake, by_way_of):
    finite = np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(np.float64)
    ties = np.append((finite[:-1] + finite[1:]) / 2, 65520)
    x = np.concatenate([finite, -finite, ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf), EDGES, [1e-300]])
    with np.errstate(over="ignore"):
        expected = x.astype(by_way_of).astype(np.float16).astype(np.float64)
    fake.through_half(x, by_way_of is np.float32)
    assert x.tobytes() == expected.tobytes()


def test_printed_text_goes_to_sys_stdout_in_order(fake):
    with contextlib.redirect_stdout(io.StringIO()) as text:
        print("one")
        fake.say("twö\n")
        print("three")
    assert text.getvalue() == "one\ntwö\nthree\n"


def test_an_error_in_sys_stdout_reaches_the_caller(fake):
    closed = io.StringIO()
    closed.close()
    with contextlib.redirect_stdout(closed), pytest.raises(ValueError, match="closed file"):
        fake.say("lost")


def test_a_call_from_within_a_call(fake, stateful):
    depths = []
    with contextlib.redirect_stdout(SimpleNamespace(write=lambda text: depths.append(fake.depth()))):
        fake.say("")
    assert depths == [1000]
    nested = SimpleNamespace(write=lambda text: stateful.count())
    with contextlib.redirect_stdout(nested), pytest.raises(RuntimeError, match="within its own call"):
        stateful.say("")


def test_parsing_a_float_is_cpythons(tmp_path):
    (tmp_path / "model.py").write_text("def parse(text):\n    return float(text)\n")
    built = msc.load(msc.build(tmp_path / "model.py", tmp_path / "built", exports=["parse(str)"]))
    tie = "9007199254740993." + "0" * 900  # Halfway between two doubles, so that the very last digit decides.
    texts = [tie, f"{tie}1", "0" * 900 + "1.5", "1" * 900 + "e-800", "0e999", "1e999", "1e-999", "2.5e-324", "1e-0"]
    texts += map(repr, random_floats(np.float64, 500).tolist())
    assert [repr(built.parse(text)) for text in texts] == [repr(float(text)) for text in texts]


@pytest.mark.xdist_group("hosted")
def test_a_string_of_the_model_stays_text(model, hosted):
    for number, suffix in [(1, ""), (0, "0")]:
        with pytest.raises(ValueError) as caught:
            model.quoting(number)
        assert str(caught.value) == hosted.analysis.python_module.HOSTILE + suffix
