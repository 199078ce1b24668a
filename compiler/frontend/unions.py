"""Operations on a value that is one of several: each option is handled under a test of the tag."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from msc.compiler.frontend.packing import opened
from msc.compiler.frontend.signals import Unreachable
from msc.compiler.frontend.values import NONE, NOTHING, Abstract, Boxed, Slice, Tuple, Union, make_tuple
from msc.compiler.ir.nodes import Operand
from msc.compiler.ir.values import FALSE, TRUE

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter


def _possible(cx: Interpreter, value: Union) -> dict[int, Operand]:
    """The test for each option that isn't ruled out here."""
    positions = [at for at, option in enumerate(value.options) if option is not NOTHING]
    for test, passing in cx.option_tests.get(value.tag, {}).items():
        if cx.builder.current(test) == TRUE:
            positions = [at for at in positions if at in passing] or positions
    tests = {at: cx.builder.apply("equal", value.tag, at) for at in positions}
    certain = {at: test for at, test in tests.items() if test == TRUE}
    return certain or {at: test for at, test in tests.items() if test != FALSE} or tests


def narrow(cx: Interpreter, value: Abstract) -> Abstract:
    """`value` without the options that the tests on the way here exclude."""
    if not isinstance(value, Union):
        return value
    possible = _possible(cx, value)
    if len(possible) == 1 and not isinstance(only := value.options[next(iter(possible))], Boxed):
        return narrow(cx, only)
    return replace(value, options=tuple(v if at in possible else NOTHING for at, v in enumerate(value.options)))


def restricted(cx: Interpreter, value: Abstract, predicate: Callable[[Abstract], bool]) -> Abstract:
    """A value that is known to pass a build-time test, without the options that fail it. `NOTHING` if all do."""
    if not isinstance(value, Union):
        return value if predicate(value) else NOTHING
    options = tuple(one if one is not NOTHING and predicate(one) else NOTHING for one in value.options)
    return NOTHING if all(one is NOTHING for one in options) else narrow(cx, replace(value, options=options))


def satisfies(cx: Interpreter, value: Abstract, predicate: Callable[[Abstract], bool]) -> Operand:
    """Whether the value is an option that passes a build-time test. Branching on the answer narrows the value."""
    if not isinstance(value, Union):
        return TRUE if predicate(value) else FALSE
    possible = _possible(cx, value)
    passing = {at: test for at, test in possible.items() if predicate(value.options[at])}
    if len(passing) == len(possible):
        return TRUE
    answer: Operand = FALSE
    for test in passing.values():
        answer = cx.builder.apply("bitwise_or", answer, test)
    if len(passing) > 1:
        cx.option_tests.setdefault(value.tag, {})[answer] = frozenset(passing)
    return answer


def dispatch(cx: Interpreter, value: Abstract, handle: Callable[[Abstract], Abstract | None]) -> Abstract:
    """`handle(option)` for whichever option the value is.

    An option that CPython would reject, such as None in a sum, may never get here. It raises at run time, and is a
    build error only if all the options are.
    """
    if not isinstance(value, Union):
        result = handle(opened(cx, value) if isinstance(value, Boxed) else value) or NONE
        if cx.builder.scope.ended:
            raise Unreachable
        return result
    options = list(_possible(cx, value).items())

    def from_position(position: int) -> Abstract:
        at, test = options[position]
        if position == len(options) - 1:
            cx.builder.assume(test, True)
            return dispatch(cx, value.options[at], handle)
        return cx.fork(test, lambda: dispatch(cx, value.options[at], handle), lambda: from_position(position + 1))

    earlier = len(cx.problems)
    try:
        result = from_position(0)
        if cx.builder.scope.ended:
            raise Unreachable
        if len(options) > 1:
            cx.forgive_types(earlier)
        return result
    finally:
        if len(options) > 1:
            cx.explain_union(value.tag, earlier)


def _first_union(value: Abstract) -> Union | None:
    if isinstance(value, Tuple | Slice):
        items = value.items if isinstance(value, Tuple) else (value.start, value.stop, value.step)
        # Opening every box inside would never end.
        shallow = (v for v in items if not (isinstance(v, Union) and any(isinstance(o, Boxed) for o in v.options)))
        return next(filter(None, map(_first_union, shallow)), None)
    return value if isinstance(value, Union) else None


def _substitute(value: Abstract, union: Union, option: Abstract) -> Abstract:
    if isinstance(value, Tuple):
        items = tuple(_substitute(item, union, option) for item in value.items)
        return make_tuple(items) if value.cls is tuple else Tuple(items, value.cls)
    if isinstance(value, Slice):
        return Slice(*(_substitute(item, union, option) for item in (value.start, value.stop, value.step)))
    return option if value is union else value


def split(
    cx: Interpreter, values: Sequence[Abstract], handle: Callable[..., Abstract | None], deep: bool = False
) -> Abstract:
    """`handle(*values)` with no union among them; if `deep`, none inside their tuples and slices either."""
    for value in values:
        if (union := _first_union(value) if deep else value) is not None and isinstance(union, Union):
            break
    else:
        return handle(*values) or NONE

    def chosen(option: Abstract) -> Abstract:
        return split(cx, [_substitute(value, union, option) for value in values], handle, deep)

    return dispatch(cx, union, chosen)
