"""Arrays and scalars of `ml_dtypes.bfloat16`, kept as their bits. Each operation works in f32 and then rounds."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

import msc

_MOVING_NAMES = """broadcast_to concatenate copy diagonal empty_like expand_dims flip hstack moveaxis ravel repeat
    reshape roll squeeze stack swapaxes take tile transpose tril triu vstack zeros_like"""
_MOVING = frozenset(getattr(np, name) for name in _MOVING_NAMES.split())
_CHOOSING = frozenset({np.max, np.min, np.argmax, np.argmin, np.sort, np.where, np.dot})
_MAKING: tuple[object, ...] = (np.array, np.asarray, np.empty, np.zeros, np.ones, np.full)
_CONVERTING = (np.float32, np.float64)
_WIDEN = "convert the array with `.astype(np.float32)` first"


@msc.constexpr
def is_bfloat16(dtype: Any) -> bool:
    return getattr(dtype, "__name__", str(dtype)) == "bfloat16"


def scalar_class() -> type:
    cls: type = importlib.import_module("ml_dtypes").bfloat16
    return cls


@msc.constexpr
def _dtype() -> Any:
    return np.dtype(scalar_class())


def _refuse(self: object, *others: object) -> NoReturn:
    raise NotImplementedError(f"msc can't do this with bfloat16: {_WIDEN}")


def _operator(ufunc: np.ufunc, is_reflected: bool = False) -> Callable[..., Any]:
    return lambda self, *other: ufunc(*other, self) if is_reflected else ufunc(self, *other)


def _operators(ufunc: np.ufunc) -> tuple[Callable[..., Any], ...]:
    """The plain, the reflected and the in-place form."""
    return _operator(ufunc), _operator(ufunc, True), lambda self, other: ufunc(self, other, out=_as_out(self))


def _as_out(target: BFloat16Array) -> BFloat16Array | None:
    return target if isinstance(target.bits, np.ndarray) else None


def _method(function: Any) -> Callable[..., Any]:
    return lambda self, *args, **kwargs: function(self, *args, **kwargs)


@dataclass(frozen=True, eq=False, repr=False)
class BFloat16Array:
    bits: Any
    """An array of uint16, or for a scalar one `np.uint16`."""

    __add__, __radd__, __iadd__ = _operators(np.add)
    __sub__, __rsub__, __isub__ = _operators(np.subtract)
    __mul__, __rmul__, __imul__ = _operators(np.multiply)
    __truediv__, __rtruediv__, __itruediv__ = _operators(np.divide)
    __pow__, __rpow__, __ipow__ = _operators(np.power)
    __matmul__, __rmatmul__, __imatmul__ = _operators(np.matmul)
    __neg__, __abs__ = _operator(np.negative), _operator(np.absolute)
    __eq__, __ne__ = _operator(np.equal), _operator(np.not_equal)
    __lt__, __le__, __gt__, __ge__ = map(_operator, (np.less, np.less_equal, np.greater, np.greater_equal))
    max, min, argmax, argmin, dot = map(_method, (np.max, np.min, np.argmax, np.argmin, np.dot))
    ravel, squeeze, swapaxes, take = map(_method, (np.ravel, np.squeeze, np.swapaxes, np.take))
    sum = _method(np.sum)
    __repr__ = _refuse

    def __bool__(self) -> bool:
        return bool(_single(self.bits))

    def __float__(self) -> float:
        return float(_single(self.bits))

    def __int__(self) -> int:
        return int(_single(self.bits))

    def item(self) -> Any:
        return _single(self.bits).item()

    def __getattr__(self, name: str) -> NoReturn:
        if hasattr(BFloat16Array, name) or not hasattr(np.ndarray, name):
            raise AttributeError(f"'numpy.ndarray' object has no attribute '{name}'")
        _refuse(self)

    @property
    def dtype(self) -> Any:
        return _dtype()

    @property
    def shape(self) -> Any:
        return self.bits.shape

    @property
    def ndim(self) -> Any:
        return self.bits.ndim

    @property
    def size(self) -> Any:
        return self.bits.size

    @property
    def T(self) -> BFloat16Array:
        return BFloat16Array(self.bits.T)

    def __len__(self) -> int:
        return len(self.bits)

    def reshape(self, *shape: Any) -> BFloat16Array:
        return BFloat16Array(self.bits.reshape(*shape))

    def transpose(self, *axes: Any) -> BFloat16Array:
        return BFloat16Array(self.bits.transpose(*axes))

    def copy(self) -> BFloat16Array:
        return BFloat16Array(self.bits.copy())

    def __getitem__(self, key: Any) -> BFloat16Array:
        return BFloat16Array(self.bits[key])

    def __setitem__(self, key: Any, value: Any) -> None:
        self.bits[key] = _rounded_bits(value)

    def astype(self, dtype: Any) -> Any:
        if is_bfloat16(dtype):
            return BFloat16Array(self.bits.astype(np.uint16))
        return _single(self.bits).astype(dtype, copy=False)


def _single(bits: Any) -> Any:
    single = np.asarray(bits.astype(np.uint32) << 16).view(np.float32)
    return single if isinstance(bits, np.ndarray) else single[()]


def _narrowed(wide: Any) -> BFloat16Array:
    """An array for an array, and a scalar for a scalar."""
    return rounded(wide) if isinstance(wide, np.ndarray) else BFloat16Array(rounded(np.asarray(wide)).bits[()])


def _sum(a: BFloat16Array, axis: int | None = None, keepdims: bool = False) -> BFloat16Array:
    """In order, rounding at each step, so that as NumPy's it stops growing at 256 terms."""
    terms = a.bits.ravel("K") if axis is None else np.moveaxis(a.bits, axis, 0)
    total = np.zeros(terms.shape[1:], np.uint16)
    for term in terms:
        total[...] = rounded(np.asarray(_single(total) + _single(term))).bits
    if not keepdims:
        return BFloat16Array(total[()])
    return BFloat16Array(total.reshape((1,) * a.ndim) if axis is None else np.expand_dims(total, axis))


def rounded(array: NDArray[Any]) -> BFloat16Array:
    """To the nearest, and to the even one of two."""
    if array.dtype.kind == "c":
        raise NotImplementedError("msc doesn't convert complex numbers to bfloat16")
    single = array.astype(np.float32)
    bits = single.view(np.uint32)
    if array.dtype == np.float64:
        # Rounding twice is exact if the first goes to the odd neighbour.
        bits = (bits - (np.abs(single) > np.abs(array))) | (single != array)
    nearest = (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16
    return BFloat16Array(np.where(np.isnan(single), (bits >> 16) & 0x8000 | 0x7FC0, nearest).astype(np.uint16))


def _rounded_bits(value: Any) -> Any:
    return (value if type(value) is BFloat16Array else rounded(np.asarray(value))).bits


def _kind(value: Any) -> Any:
    """As `ufunc.resolve_dtypes` takes it."""
    return (
        type(value) if type(value) in (int, float, complex) else np.dtype(bool) if type(value) is bool else value.dtype
    )


@msc.constexpr
def _loop(ufunc: np.ufunc, *kinds: Any) -> tuple[bool, bool]:
    """Whether the ufunc takes these inputs as bfloat16, and whether it gives that."""
    first, *_, last = ufunc.resolve_dtypes((*kinds, None))
    return is_bfloat16(first), is_bfloat16(last)


def _widened(value: Any, is_rounded: bool = False) -> Any:
    return _single(_rounded_bits(value)) if is_rounded or type(value) is BFloat16Array else value


def _apply(ufunc: np.ufunc, *inputs: Any, out: Any = None) -> Any:
    takes, gives = _loop(ufunc, *[_kind(each) for each in inputs])
    wide = ufunc(*[_widened(each, takes) for each in inputs])
    result = _narrowed(wide) if gives else wide
    if out is None:
        return result
    if out.dtype.kind in "biu" and wide.dtype.kind == "f":
        raise TypeError("Cannot cast the ufunc's output to an integer or a bool with casting rule 'same_kind'")
    out[...] = _widened(result)
    return out


def _choose(function: Any, *args: Any, **kwargs: Any) -> Any:
    """For a function that would give the same from f32, but for one rounding."""
    values = args[1:] if function is np.where else args[: 1 + (function is np.dot)]
    for each in values:
        if type(each) not in (BFloat16Array, int, float):
            _refuse(each)
    wide = function(*[_widened(each) for each in args], **kwargs)
    return wide if wide.dtype.kind == "i" else _narrowed(wide)


def _bits_of(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return tuple([_bits_of(each) for each in value])
    return value.bits if type(value) is BFloat16Array else _refuse(value)


def call(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """A function of NumPy's that is given a bfloat16 array, or that dtype."""
    if isinstance(function, np.ufunc) and function.nout == 1 and len(args) == function.nin:
        return _apply(function, *args, **kwargs)
    if function in _MAKING and is_bfloat16(kwargs.get("dtype")):
        if function is np.asarray and type(args[0]) is BFloat16Array:
            return args[0]
        return rounded(function(*[_widened(each) for each in args], **{**kwargs, "dtype": np.float64}))
    if "dtype" in kwargs or "out" in kwargs:
        _refuse(function)
    if function is np.sum:
        return _sum(*args, **kwargs)
    if function in _CONVERTING:
        return function(_widened(*args))
    if function in _MOVING:
        return BFloat16Array(function(_bits_of(args[0]), *args[1:], **kwargs))
    return _choose(function, *args, **kwargs) if function in _CHOOSING else _refuse(function)
