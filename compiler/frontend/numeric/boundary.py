"""What every call from a model into NumPy goes through: keywords with one meaning, options and lists."""

import collections
import inspect
from collections.abc import Callable

from msc.compiler.frontend.context import Context, Intrinsic, UnsplitIntrinsic
from msc.compiler.frontend.numeric import options
from msc.compiler.frontend.numeric.arguments import known
from msc.compiler.frontend.numeric.checks import is_trusted
from msc.compiler.frontend.numeric.list_cases import with_list_dtypes
from msc.compiler.frontend.values import Abstract, Known, Scalar, Tuple, Union, is_none


def _takes(real: Callable[..., object], keyword: str) -> bool:
    try:
        parameters = inspect.signature(real).parameters
    except ValueError:  # older versions of NumPy don't describe what they write in C
        return True
    return keyword in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values())


def _is_neutral(cx: Context, real: Callable[..., object], keyword: str, value: Abstract) -> bool:
    """Compiled code has one device and one class of arrays, so these keywords have nothing to choose."""
    if keyword not in ("device", "like", "subok") or not _takes(real, keyword):
        return False
    if keyword == "device" and not is_none(value) and (device := known(cx, value, "the device")) != "cpu":
        cx.reject(ValueError, f'Device not understood. Only "cpu" is allowed, but received: {device}')
    return True


def _listed(cx: Context, value: Abstract) -> Abstract:
    is_deque = not isinstance(value, Union) and issubclass(cx.type_of(value), collections.deque)
    return cx.call(Known(list), [value]) if is_deque else value


def entered(real: Callable[..., object], meaning: Intrinsic | Callable[..., object]) -> Intrinsic:
    """The call of `real`, which compiles as `meaning`."""
    works_in_place = getattr(meaning, "__annotations__", {}).get("return", ...) is None  # so it needs the very list

    def run(cx: Context, /, *args: Abstract, **kwargs: Abstract) -> Abstract:
        named = {name: value for name, value in kwargs.items() if not _is_neutral(cx, real, name, value)}

        def call(*values: Abstract) -> Abstract:
            return cx.call(Known(meaning), values[: len(args)], dict(zip(named, values[len(args) :])))

        def with_options(cx: Context, *values: Abstract) -> Abstract:
            return call(*values) if works_in_place else with_list_dtypes(cx, [_listed(cx, v) for v in values], call)

        values = [*args, *named.values()]
        if is_trusted(cx) or not any(isinstance(value, Scalar | Tuple) for value in values):
            return with_options(cx, *values)
        names = [*(options.positional_names(meaning) + ("",) * len(args))[: len(args)], *named]
        spread = [options.as_options(cx, name, value, values) for name, value in zip(names, values)]
        return cx.call(Known(Intrinsic(with_options)), spread)

    return UnsplitIntrinsic(run)
