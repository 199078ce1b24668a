"""What every call from a model into NumPy goes through: keywords with one meaning, and lists that may be empty."""

import inspect
from collections.abc import Callable, Iterator, Sequence

from msc.compiler.builder import as_index
from msc.compiler.frontend.context import Context, Intrinsic, UnsplitIntrinsic
from msc.compiler.frontend.numeric.arguments import convert, dtype_of, is_number, known
from msc.compiler.frontend.numeric.checks import is_trusted
from msc.compiler.frontend.values import NONE, Abstract, Heap, Known, Static, Tuple, Union, is_none, make_tuple
from msc.compiler.ir.types import F64, I64
from msc.compiler.library.numpy import sequences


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


def _parts(cx: Context, value: Abstract) -> Sequence[Abstract]:
    is_literal = isinstance(value, Tuple | Static) and value.cls in (tuple, list)
    return (is_literal and cx.items(value)) or ()


def _run_time_lists(cx: Context, values: Sequence[Abstract]) -> Iterator[Heap]:
    for value in values:
        if isinstance(value, Heap) and value.cls in (tuple, list):
            yield value
        yield from _run_time_lists(cx, _parts(cx, value))


def _changes_dtype_if_empty(cx: Context, sequence: Abstract) -> bool:
    items: list[Abstract] = []

    def note(cx: Context, item: Abstract) -> Abstract:
        items.append(item)
        return NONE

    with cx.builder.inside(cx.builder.open()):  # only the types are wanted, so the operations are dropped
        cx.call(Known(sequences.visit), [sequence, Known(Intrinsic(note))])
    return all(map(is_number, items)) and all(dtype_of(cx, item) is not F64 for item in items)


def _emptied(cx: Context, value: Abstract, sequence: Heap) -> Abstract:
    if value == sequence:
        return cx.new_list(()) if sequence.cls is list else make_tuple(())
    if sequence not in _run_time_lists(cx, [value]):
        return value
    parts = [_emptied(cx, part, sequence) for part in _parts(cx, value)]
    return cx.new_list(parts) if cx.type_of(value) is list else make_tuple(parts)


def _apart_if_empty(
    cx: Context, lists: Sequence[Heap], values: Sequence[Abstract], call: Callable[..., Abstract]
) -> Abstract:
    if not lists:
        return call(*values)
    first, *rest = lists

    def chosen(cx: Context, option: Abstract) -> Abstract:
        given = [_emptied(cx, value, first) for value in values] if is_none(option) else values
        return _apart_if_empty(cx, rest, given, call)

    # As an option of a union, a case that NumPy would reject raises at run time and doesn't stop the build.
    b = cx.builder
    is_empty = b.apply("equal", convert(cx, cx.call(Known(len), [first]), I64), 0)
    return cx.call(Known(Intrinsic(chosen)), [Union(as_index(b.cast(is_empty, I64)), (first, NONE))])


def with_empty_lists(cx: Context, values: Sequence[Abstract], call: Callable[..., Abstract]) -> Abstract:
    """`call(*values)`, and apart from it the call with `[]` for a list of integers, say, as that counts as float64."""
    found = () if is_trusted(cx) else dict.fromkeys(_run_time_lists(cx, values))
    return _apart_if_empty(cx, [each for each in found if _changes_dtype_if_empty(cx, each)], values, call)


def entered(real: Callable[..., object], meaning: object) -> Intrinsic:
    """The call of `real`, which compiles as `meaning`."""

    def run(cx: Context, /, *args: Abstract, **kwargs: Abstract) -> Abstract:
        named = {name: value for name, value in kwargs.items() if not _is_neutral(cx, real, name, value)}

        def call(*values: Abstract) -> Abstract:
            return cx.call(Known(meaning), values[: len(args)], dict(zip(named, values[len(args) :])))

        return with_empty_lists(cx, [*args, *named.values()], call)

    return UnsplitIntrinsic(run)
