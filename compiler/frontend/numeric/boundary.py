"""What every call from a model into NumPy goes through: keywords with one meaning, and the dtypes of lists."""

import collections
import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from msc.compiler.frontend.context import Context, Intrinsic, UnsplitIntrinsic
from msc.compiler.frontend.numeric import options
from msc.compiler.frontend.numeric.arguments import dtype_of, index_of, is_array, is_number, known
from msc.compiler.frontend.numeric.checks import is_trusted
from msc.compiler.frontend.values import NONE, Abstract, Heap, Known, Scalar, Static, Tuple, Union, is_none, make_tuple
from msc.compiler.library.numpy import sequences

Call = Callable[..., Abstract]
Form = tuple[int, str]
_FLAT = Known((0,))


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


def _possible_items(cx: Context, sequence: Heap) -> list[Abstract]:
    """One of each type."""
    items: list[Abstract] = []

    def note(cx: Context, item: Abstract) -> Abstract:
        items.append(item)
        return cx.call(Known(np.asarray), [item]) if is_number(item) else NONE  # keeps an int apart from a float

    with cx.builder.inside(cx.builder.open()):  # only the types are wanted, so the operations are dropped
        cx.call(Known(sequences.visit), [sequence, Known(Intrinsic(note))])
    return items


def _other_dtypes(cx: Context, items: Sequence[Abstract]) -> tuple[np.dtype[Any] | None, ...]:
    """What a list of numbers may count as besides the dtype that holds them all, narrowest first. None is for `[]`."""
    if not all(map(is_number, items)):
        return ()
    dtypes = dict.fromkeys(dtype_of(cx, item).numpy for item in items)
    widest = np.result_type(bool, *dtypes)
    narrower = sorted((dtype for dtype in dtypes if dtype != widest), key=lambda dtype: dtype.num)
    return (*([] if widest == np.float64 else [None]), *narrower)


def _substituted(cx: Context, value: Abstract, sequence: Heap, stand_in: Abstract) -> Abstract:
    if value == sequence:
        return stand_in
    if sequence not in _run_time_lists(cx, [value]):
        return value
    parts = [_substituted(cx, part, sequence, stand_in) for part in _parts(cx, value)]
    return cx.new_list(parts) if cx.type_of(value) is list else make_tuple(parts)


def _form(cx: Context, item: Abstract) -> Form | None:
    """What the items of a list must have in common for its rank and dtype to be those of any of them."""
    if is_number(item):
        return 0, ""
    if is_array(item):
        return 1, f"{known(cx, cx.call(Known(np.ndim), [item]), 'the rank')} {dtype_of(cx, item)}"
    if issubclass(cls := cx.type_of(item), list | tuple):
        return 2, cls.__name__
    return (3, "") if hasattr(cls, "__array__") else None


def _in_each_form(cx: Context, sequence: Heap, forms: Sequence[Form], call: Call) -> Abstract:
    """A column of a table may hold any of the table's types, but mostly has one. `call` gets a list of that."""

    def test(form: Form) -> Intrinsic:
        return Intrinsic(lambda cx, item: Known(_form(cx, item) == form))

    def chosen(cx: Context, option: Abstract) -> Abstract:
        if not isinstance(option, Known):
            return cx.leniently(lambda: call(sequence))

        def keep(cx: Context, item: Abstract) -> Abstract:
            return cx.call(Known(list.append), [kept, item]) if _form(cx, item) == option.value else NONE

        kept = cx.new_list((), (option.value, sequence.site))
        cx.call(Known(sequences.visit), [sequence, Known(Intrinsic(keep))])
        return call(kept)

    case = index_of(cx, cx.call(Known(sequences.first_that_all_pass), [sequence, Known(tuple(map(test, forms)))]))
    return cx.call(Known(Intrinsic(chosen)), [Union(case, (*map(Known, forms), sequence))])


def _in_each_case(cx: Context, lists: Sequence[Heap], values: Sequence[Abstract], call: Call) -> Abstract:
    if not lists:
        return call(*values)
    first, *rest = lists
    items = _possible_items(cx, first)
    if len(forms := dict.fromkeys(_form(cx, item) for item in items)) > 1 and any(forms):

        def with_list(stand_in: Abstract) -> Abstract:
            again = [stand_in] if stand_in is not first and isinstance(stand_in, Heap) else []
            return _in_each_case(cx, [*again, *rest], [_substituted(cx, v, first, stand_in) for v in values], call)

        return _in_each_form(cx, first, sorted(filter(None, forms)), with_list)
    if not (others := _other_dtypes(cx, items)):
        return _in_each_case(cx, rest, values, call)

    def chosen(cx: Context, option: Abstract) -> Abstract:
        if option is first:
            return _in_each_case(cx, rest, values, call)
        stand_in = cx.new_list(()) if is_none(option) else cx.call(Known(sequences.to_array), [first, _FLAT, option])
        return _in_each_case(cx, rest, [_substituted(cx, value, first, stand_in) for value in values], call)

    # As an option of a union, a case that NumPy would reject raises at run time and doesn't stop the build.
    case = index_of(cx, cx.call(Known(sequences.first_that_holds), [first, Known(others)]))
    return cx.call(Known(Intrinsic(chosen)), [Union(case, (*map(Known, others), first))])


def with_list_dtypes(cx: Context, values: Sequence[Abstract], call: Call) -> Abstract:
    """`call(*values)` for each dtype that NumPy may find in a list: that follows the items which it has at run time."""
    return _in_each_case(cx, [] if is_trusted(cx) else list(dict.fromkeys(_run_time_lists(cx, values))), values, call)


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
