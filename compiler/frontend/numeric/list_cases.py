"""NumPy finds a list's rank and dtype from the items that it has at run time, so a call is compiled for each case."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from msc.compiler.frontend.context import Context, Intrinsic
from msc.compiler.frontend.numeric.arguments import dtype_of, index_of, is_array, is_number, known
from msc.compiler.frontend.numeric.checks import is_trusted
from msc.compiler.frontend.values import NONE, Abstract, Heap, Known, Static, Tuple, Union, is_none, make_tuple
from msc.compiler.library.numpy import sequences

Call = Callable[..., Abstract]
Form = tuple[int, str]
_FLAT = Known((0,))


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
        for number in filter(is_number, item.items if isinstance(item, Tuple) else [item]):
            cx.call(Known(np.asarray), [number])  # keeps an int apart from a float
        return NONE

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


def _narrower_tables(cx: Context, rows: Sequence[Abstract]) -> list[np.dtype[Any]]:
    """For rows of numbers, the dtypes that they may all fit, narrowest first. That of any rows is left out."""

    def dtypes(cells: Sequence[Abstract]) -> set[np.dtype[Any]]:
        return {dtype_of(cx, cell).numpy for cell in cells if is_number(cell)}

    columns: list[list[set[np.dtype[Any]]]] = []
    only_numbers = True
    for row in rows:
        if not issubclass(cx.type_of(row), list | tuple):
            return []
        cells = [_possible_items(cx, row)] if isinstance(row, Heap) else [[cell] for cell in cx.items(row) or ()]
        only_numbers &= all(is_number(cell) for each in cells for cell in each)
        columns.append([dtypes(each) for each in cells])
    found = sorted({dtype for row in columns for column in row for dtype in column}, key=lambda dtype: dtype.num)
    usual = [np.result_type(bool, *found)] if only_numbers else []

    def fits(row: Sequence[set[np.dtype[Any]]], dtype: np.dtype[Any]) -> bool:
        return all(any(np.can_cast(own, dtype) for own in column) for column in row)

    return [dtype for dtype in found if dtype not in usual and any(fits(row, dtype) for row in columns)]


def _as_each_table(cx: Context, rows: Heap, dtypes: Sequence[np.dtype[Any]], call: Call) -> Abstract:
    def test(dtype: np.dtype[Any]) -> Intrinsic:
        return Intrinsic(lambda cx, cell: Known(is_number(cell) and np.can_cast(dtype_of(cx, cell).numpy, dtype)))

    def chosen(cx: Context, option: Abstract) -> Abstract:
        if option is rows:
            return cx.leniently(lambda: call(rows))
        number = Intrinsic(lambda cx, cell: cell if is_number(cell) else cx.throw(TypeError, "not a number"))
        return call(cx.call(Known(sequences.to_table), [rows, option, Known(number)]))

    case = index_of(cx, cx.call(Known(sequences.first_table), [rows, Known(tuple(map(test, dtypes)))]))
    return cx.call(Known(Intrinsic(chosen)), [Union(case, (*map(Known, dtypes), rows))])


def _in_each_case(cx: Context, lists: Sequence[Heap], values: Sequence[Abstract], call: Call) -> Abstract:
    if not lists:
        return call(*values)
    first, *rest = lists
    items = _possible_items(cx, first)

    def with_list(stand_in: Abstract) -> Abstract:
        again = [stand_in] if stand_in is not first and isinstance(stand_in, Heap) else []
        return _in_each_case(cx, [*again, *rest], [_substituted(cx, v, first, stand_in) for v in values], call)

    if len(forms := dict.fromkeys(_form(cx, item) for item in items)) > 1 and any(forms):
        return _in_each_form(cx, first, sorted(filter(None, forms)), with_list)
    if narrower := _narrower_tables(cx, items):
        return _as_each_table(cx, first, narrower, with_list)
    if not (others := _other_dtypes(cx, items)):
        return _in_each_case(cx, rest, values, call)

    def chosen(cx: Context, option: Abstract) -> Abstract:
        if option is first or is_none(option):
            return with_list(first if option is first else cx.new_list(()))
        return with_list(cx.call(Known(sequences.to_array), [first, _FLAT, option]))

    # As an option of a union, a case that NumPy would reject raises at run time and doesn't stop the build.
    case = index_of(cx, cx.call(Known(sequences.first_that_holds), [first, Known(others)]))
    return cx.call(Known(Intrinsic(chosen)), [Union(case, (*map(Known, others), first))])


def with_list_dtypes(cx: Context, values: Sequence[Abstract], call: Call) -> Abstract:
    """`call(*values)` for each dtype that NumPy may find in a list: that follows the items which it has at run time."""
    return _in_each_case(cx, [] if is_trusted(cx) else list(dict.fromkeys(_run_time_lists(cx, values))), values, call)


def with_index_dtypes(cx: Context, key: Abstract, use: Call) -> Abstract:
    """`use(key)`, likewise. A list of one type is an index or not whatever it holds, so it needs no cases."""
    lists = () if is_trusted(cx) else dict.fromkeys(_run_time_lists(cx, [key]))
    return _in_each_case(cx, [each for each in lists if len(_possible_items(cx, each)) > 1], [key], use)
