"""`functools`, `contextlib`, and the parts of `operator` that are not operators."""

import contextlib
import functools
import itertools
import operator
import warnings
from typing import Any

import msc
from msc.compiler.frontend.reflection import each_option, require_own_type, wrapping
from msc.compiler.library.python.equality import count_among, matches
from msc.compiler.library.python.marks import replaces

_SINGLE_DISPATCH = operator.attrgetter("__code__")(functools.singledispatch(len))


@replaces(functools.reduce)
def reduce(function: Any, items: Any, /, *initial: Any) -> Any:
    result: Any = initial[0] if initial else reduce
    for item in items:
        result = item if result is reduce else function(result, item)
    if result is reduce:
        raise TypeError("reduce() of empty iterable with no initial value")
    return result


@replaces(functools.wraps)
def wraps(wrapped: Any) -> Any:
    return functools.partial(wrapping, wrapped)


class _Compared:
    def __init__(self, compare: Any, item: Any) -> None:
        self.compare = compare
        self.item = item

    def __lt__(self, other: Any) -> Any:
        return self.compare(self.item, other.item) < 0

    def __gt__(self, other: Any) -> Any:
        return self.compare(self.item, other.item) > 0

    def __le__(self, other: Any) -> Any:
        return self.compare(self.item, other.item) <= 0

    def __ge__(self, other: Any) -> Any:
        return self.compare(self.item, other.item) >= 0

    def __eq__(self, other: Any) -> Any:
        return self.compare(self.item, other.item) == 0


@replaces(functools.cmp_to_key)
def cmp_to_key(compare: Any) -> Any:
    return functools.partial(_Compared, compare)


def _derived(name: str, given: str) -> Any:
    """What `functools.total_ordering` adds to a class."""
    method, agrees, is_strict = f"__{given}__", name[0] == given[0], name[1] == "t"
    is_negation = not agrees and name[1] != given[1]

    def compare(a: Any, b: Any) -> Any:
        if (answer := getattr(type(a), method)(a, b)) is NotImplemented:
            return answer
        answer = answer if agrees else not answer
        return answer if is_negation else (answer and a != b) if is_strict else (answer or a == b)

    return replaces(vars(functools)[f"_{name}_from_{given}"])(compare)


ORDERINGS = [_derived(*pair) for pair in itertools.permutations(("lt", "le", "gt", "ge"), 2)]


@msc.constexpr
def _implementation(dispatch: Any, cls: type) -> Any:
    return dispatch(cls)


def _dispatched(dispatch: Any, first: Any, /, *args: Any, **kwargs: Any) -> Any:
    require_own_type(first)
    return each_option(lambda one: _implementation(dispatch, type(one))(one, *args, **kwargs), first)


class _Unmanaged:
    def __init__(self, value: Any) -> None:
        self.value = value

    def __enter__(self) -> Any:
        return self.value

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> None:
        pass


@replaces(contextlib.nullcontext)
def nullcontext(enter_result: Any = None) -> Any:
    return _Unmanaged(enter_result)


@replaces(warnings.catch_warnings)
def catch_warnings(*, action: str | None = None, category: Any = Warning) -> Any:
    if action is not None:
        filter_warnings(action, category)
    return _Unmanaged(None)


@replaces(warnings.simplefilter, warnings.filterwarnings)
def filter_warnings(action: str, *which: Any, **named: Any) -> None:
    """Compiled code gives no warnings, so only a filter that raises could make a difference."""
    if action == "error":
        raise NotImplementedError("compiled code gives no warnings, so it can't turn them into errors")


class _Suppress:
    def __init__(self, *kinds: Any) -> None:
        self.kinds = kinds

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> bool:
        return kind is not None and issubclass(kind, self.kinds)


@replaces(contextlib.suppress)
def suppress(*kinds: Any) -> Any:
    return _Suppress(*kinds)


def _items(keys: Any, source: Any) -> Any:
    return source[keys[0]] if len(keys) == 1 else tuple([source[key] for key in keys])


def _attributes(names: Any, source: Any) -> Any:
    found = tuple([functools.reduce(getattr, name.split("."), source) for name in names])
    return found[0] if len(names) == 1 else found


@replaces(operator.itemgetter)
def itemgetter(*keys: Any) -> Any:
    return functools.partial(_items, keys)


@replaces(operator.attrgetter)
def attrgetter(*names: str) -> Any:
    return functools.partial(_attributes, names)


@replaces(operator.methodcaller)
def methodcaller(name: str, /, *args: Any, **kwargs: Any) -> Any:
    return lambda source: getattr(source, name)(*args, **kwargs)


def equivalent_of(getter: Any) -> Any:
    """At build time: something compilable that does what a callable made at the top level does; else None."""
    if getattr(getter, "__code__", None) is _SINGLE_DISPATCH:
        return functools.partial(_dispatched, getter.dispatch)
    makers: dict[type, Any] = {operator.itemgetter: itemgetter, operator.attrgetter: attrgetter}
    return makers[type(getter)](*getter.__reduce__()[1]) if type(getter) in makers else None


@replaces(operator.not_)
def not_(value: Any, /) -> bool:
    return not value


@replaces(operator.is_)
def is_(a: Any, b: Any, /) -> bool:
    return a is b


@replaces(operator.is_not)
def is_not(a: Any, b: Any, /) -> bool:
    return a is not b


@replaces(operator.contains)
def contains(container: Any, item: Any, /) -> bool:
    return item in container


@replaces(operator.abs)
def absolute(value: Any, /) -> Any:
    return abs(value)


@replaces(operator.concat)
def concat(a: Any, b: Any, /) -> Any:
    return a + b


@replaces(operator.iconcat)
def concat_in_place(a: Any, b: Any, /) -> Any:
    a += b
    return a


@replaces(operator.inv)
def inverse(value: Any, /) -> Any:
    return ~value


@replaces(operator.call)
def call(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    return function(*args, **kwargs)


@replaces(operator.countOf)
def count_of(items: Any, wanted: Any, /) -> int:
    return count_among(items, wanted)


@replaces(operator.indexOf)
def index_of(items: Any, wanted: Any, /) -> int:
    for at, item in enumerate(items):
        if matches(item, wanted):
            return at
    raise ValueError("sequence.index(x): x not in sequence")


@replaces(operator.length_hint)
def length_hint(value: Any, default: int = 0, /) -> int:
    if not hasattr(value, "__len__"):
        raise NotImplementedError("length_hint() takes only objects that have a len()")
    return len(value)
