"""`str` and `repr` of an array, as NumPy lays them out under the print options that the top level leaves."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from msc.compiler.library.numpy.arguments import flat
from msc.compiler.library.numpy.intrinsics import Array, DType, Like, Shape, peek, tabulate
from msc.compiler.library.numpy.marks import at_build_time, implements
from msc.compiler.library.python.marks import outlined
from msc.compiler.library.python.number_text import float_text

_FIXED_OPTIONS = {
    "nanstr": "nan",
    "infstr": "inf",
    "sign": "-",
    "floatmode": "maxprec",
    "formatter": None,
    "legacy": False,
}


class Options(NamedTuple):
    precision: int
    suppress: bool
    linewidth: int
    threshold: int
    edgeitems: int
    too_large: float
    """From this size on, floats are written with an exponent."""


@at_build_time("each print option")
def _options(dtype: DType, width: int | None, precision: int | None, suppress: bool | None) -> Options:
    asked = {"linewidth": width, "precision": precision, "suppress": suppress}
    given: Like = {**np.get_printoptions(), **{name: value for name, value in asked.items() if value is not None}}
    for name, value in _FIXED_OPTIONS.items():
        if given[name] != value:
            raise NotImplementedError(f"the print option {name}={given[name]!r} is not supported")
    limits = (1e3, 1e6) if dtype.kind in "fc" else ()  # which one applies depends on NumPy's version
    too_large = next((x for x in limits if x < float(np.finfo(dtype).max) and "e" in str(np.full(1, x, dtype))), 1e8)
    threshold = int(min(given["threshold"], 2**62))
    return Options(given["precision"], given["suppress"], given["linewidth"], threshold, given["edgeitems"], too_large)


@outlined
def _digits(x: Like, scientific: bool, places: int) -> Like:
    return float_text(x, "e", places) if scientific else float_text(x, "f", places)


def _shortest(x: Like) -> str:
    if x.dtype != np.float16:
        return str(x)
    places = 0
    while np.float16(float(_digits(x, True, places))) != x:
        places += 1
    return str(float(_digits(x, True, places)))


def _places(x: Like, scientific: bool, precision: int) -> int:
    """How many digits after the point identify `x`, up to `precision` and without trailing zeros."""
    mantissa, _, exponent = _shortest(abs(x)).partition("e")
    whole, _, fraction = mantissa.partition(".")
    if scientific:
        needed = len((whole + fraction).strip("0")) - 1
    else:
        needed = len(fraction.rstrip("0")) - (int(exponent) if exponent else 0)
    text = _digits(x, scientific, min(max(needed, 0), precision))
    return len(text.partition("e")[0].partition(".")[2].rstrip("0"))


def _aligned(count: int, word: Callable[[int], str], width: int) -> str:
    """The words padded to one width and joined, so that the n-th is a slice."""
    for k in range(count):
        width = max(width, len(word(k)))
    words = ""
    for k in range(count):
        words += word(k).rjust(width)
    return words


@outlined
def _float_words(values: Array, signed: bool, options: Options) -> str:
    counted = np.isfinite(values) & (values != 0)
    low, high = np.abs(values).min(initial=np.inf, where=counted), np.abs(values).max(initial=0, where=counted)
    scientific = bool(
        float(high) >= options.too_large or (not options.suppress and (low < 0.0001 or high / low > 1000))
    )
    places = np.zeros(len(values), int)
    for k in range(len(values)):
        places[k] = _places(values[k], scientific, options.precision) if counted[k] else 0
    most, exponent_digits = int(places.max(initial=0)), 3 if float(high) >= 1e100 or float(low) < 1e-99 else 2

    def word(k: int) -> Like:
        text, _, exponent = _digits(values[k], scientific, most if scientific else int(places[k])).partition("e")
        text = "+" + text if signed and not text.startswith("-") else text
        if not np.isfinite(values[k]):
            return text
        tail = "e" + exponent[:1] + exponent[1:].zfill(exponent_digits) if scientific else " " * int(most - places[k])
        return text + ("" if "." in text else ".") + tail

    return _aligned(len(values), word, 0)


def _complex_words(values: Array, options: Options) -> str:
    reals, imags = _float_words(values.real, False, options), _float_words(values.imag, True, options)
    words, real_size, imag_size = "", len(reals) // len(values), len(imags) // len(values)
    for k in range(len(values)):
        imag = imags[k * imag_size : (k + 1) * imag_size].rstrip() + "j"
        words += reals[k * real_size : (k + 1) * real_size] + imag.ljust(imag_size + 1)
    return words


def _words(values: Array, options: Options) -> str:
    if values.dtype.kind == "c":
        return _complex_words(values, options)
    if values.dtype.kind == "f":
        return _float_words(values, False, options)
    return _aligned(len(values), lambda k: str(values[k]), len("False") if values.dtype.kind == "b" else 0)


def _row(words: str, count: int, is_cut: bool, separator: str, indent: int, width: int) -> str:
    done, line, size = "", " " * indent, len(words) // count
    for position in range(count + is_cut):
        k = position - (is_cut and position > count // 2)
        word = "..." if is_cut and position == count // 2 else words[k * size : (k + 1) * size]
        line += separator if position else ""
        if len(line) + len(word) >= width and len(line) > indent:
            done, line = done + line.rstrip() + "\n", " " * indent
        line += word
    return (done + line)[indent:]


def _nested(words: str, shape: Shape, cut: tuple[bool, ...], separator: str, indent: int, width: int) -> str:
    """An axis that is `cut` has an ellipsis in its middle."""
    if len(shape) == 1:
        return "[" + _row(words, shape[0], cut[0], separator, indent, width) + "]"
    text, size, gap = "", len(words) // shape[0], separator.rstrip() + "\n" * (len(shape) - 1) + " " * indent
    for k in range(shape[0]):
        text += (gap if k else "") + ("..." + gap if cut[0] and k == shape[0] // 2 else "")
        text += _nested(words[k * size : (k + 1) * size], shape[1:], cut[1:], separator, indent + 1, width - 1)
    return "[" + text + "]"


def _shown(a: Array, cut: tuple[bool, ...], edge: int) -> Array:
    """`a` without the middle of each axis that is `cut`."""

    def element(*index: int) -> Like:
        skips = [int(cut[k] & (index[k] >= edge)) * (a.shape[k] - 2 * edge) for k in range(a.ndim)]
        return peek(a, *[index[k] + skips[k] for k in range(a.ndim)])

    return tabulate(tuple([2 * edge if cut[k] else a.shape[k] for k in range(a.ndim)]), element, a.dtype)


@outlined
def _body(a: Array, separator: str, indent: int, margin: int, options: Options) -> str:
    if a.ndim == 0:
        return _words(flat(a), options).strip()
    if a.size == 0:
        return "[]"
    cut = tuple([(a.size > options.threshold) & (n > 2 * options.edgeitems) for n in a.shape])
    shown = _shown(a, cut, options.edgeitems)
    return _nested(_words(flat(shown), options), shown.shape, cut, separator, indent + 1, options.linewidth - margin)


@implements("numpy.array2string")
def array2string(
    a: Array,
    max_line_width: int | None = None,
    precision: int | None = None,
    suppress_small: bool | None = None,
    separator: str = " ",
    prefix: str = "",
) -> str:
    return _body(a, separator, len(prefix), 0, _options(a.dtype, max_line_width, precision, suppress_small))


@implements("numpy.array_str")
def array_str(
    a: Array, max_line_width: int | None = None, precision: int | None = None, suppress_small: bool | None = None
) -> str:
    return str(a[()]) if a.ndim == 0 else array2string(a, max_line_width, precision, suppress_small)


@implements("numpy.array_repr")
def array_repr(
    arr: Array, max_line_width: int | None = None, precision: int | None = None, suppress_small: bool | None = None
) -> str:
    options = _options(arr.dtype, max_line_width, precision, suppress_small)
    text, extra = "array(" + _body(arr, ", ", len("array("), 1, options), ""
    if (arr.size == 0 and arr.ndim > 1) or arr.size > options.threshold:
        extra = f"shape={arr.shape}"
    if arr.size == 0 or arr.dtype.name not in ("float64", "int64", "bool", "complex128"):
        extra += (", " if extra else "") + f"dtype={arr.dtype.name}"
    if not extra:
        return text + ")"
    fits = len(text) - text.rfind("\n") + len(extra) + 2 <= options.linewidth
    return text + "," + (" " if fits else "\n      ") + extra + ")"
