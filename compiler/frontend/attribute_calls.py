"""`getattr`, `hasattr` and `setattr`. A name known only at run time is compared with each that the object may have."""

from __future__ import annotations

import operator
import types
from collections.abc import Callable
from typing import TYPE_CHECKING, NoReturn

from msc.compiler.frontend import attributes, classes, local_classes, loops, objects, operators
from msc.compiler.frontend.context import UnsplitIntrinsic
from msc.compiler.frontend.unions import satisfies, split
from msc.compiler.frontend.values import NONE, TRUE, UNBOUND, Abstract, Known, Text, python_bool
from msc.compiler.library.python import errors
from msc.compiler.library.python.marks import Unsupported, replaces

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

_MAX_CANDIDATES = 128


def _candidates(cx: Interpreter, owner: Abstract, name: Text) -> list[str]:
    loops.prefer_unrolled(cx, 256)
    cls = local_classes.real(owner) or cx.type_of(owner)
    names = dict.fromkeys([*objects.field_names(cx, owner), *dir(cls)])
    names.update((own, None) for base, own in cx.compilation.rebound if base in map(id, cls.__mro__))
    found = [own for own in names if own.isidentifier() and own.startswith(name.prefix) and not _is_special(own)]
    is_own = classes.is_model_class(cls) or cls is types.SimpleNamespace
    if not is_own or len(found) > _MAX_CANDIDATES or local_classes.is_dynamic(cx, cls):
        cx.need_constant(f"the name of an attribute of a `{cls.__name__}`")
    return found


def _is_special(name: str) -> bool:
    return name.startswith("__") or name == "_abc_impl"


def _by_name(
    cx: Interpreter,
    owner: Abstract,
    name: Abstract,
    known: Callable[[Abstract, str], Abstract | None],
    unknown: Callable[[Abstract, Abstract], Abstract],
) -> Abstract:
    def choose(one: Abstract, text: Abstract) -> Abstract | None:
        if not issubclass(cx.type_of(text), str):
            cx.reject(TypeError, f"attribute name must be string, not '{cx.type_of(text).__name__}'")
        if isinstance(text, Known):
            return known(one, str.__str__(text.value))
        assert isinstance(text, Text)

        def among(names: list[str]) -> Abstract:
            if not names:
                if "__".startswith(text.prefix[:2]):
                    cx.run(errors.refuse_special_name, text)
                return unknown(one, text)
            is_first = operators.truth(cx, operators.binary(cx, operator.eq, text, Known(names[0])))
            return cx.fork(is_first, lambda: known(one, names[0]), lambda: among(names[1:]))

        earlier = len(cx.problems)
        found = among(_candidates(cx, one, text))
        cx.forgive(earlier)
        return found

    return split(cx, [owner, name], choose)


def _undeclared(cx: Interpreter, owner: Abstract, name: Abstract, default: Abstract | None) -> Abstract:
    if attributes.special_method(cx, owner, "__getattr__") is not None:
        return cx.run(errors.ask_hook, owner, name, *([] if default is None else [default]))
    return default or cx.run(errors.raise_missing, owner, name)


@replaces(getattr)
@UnsplitIntrinsic
def get_attribute(cx: Interpreter, owner: Abstract, name: Abstract, default: Abstract | None = None, /) -> Abstract:
    def known(one: Abstract, own: str) -> Abstract:
        if default is not None and _may_raise(cx, one, own):
            return cx.run(errors.attribute_or, one, Known(own), default)
        return attributes.get(cx, one, own, None if default is None else lambda: default)

    return _by_name(cx, owner, name, known, lambda one, text: _undeclared(cx, one, text, default))


def _may_raise(cx: Interpreter, owner: Abstract, name: str) -> bool:
    """Whether reading the attribute runs code of the model's, whose `AttributeError` would mean that there is none."""
    cls = cx.type_of(owner)
    if not classes.is_model_class(cls) or cx.frame.in_library:
        return False
    member = classes.class_attribute(cls, name)
    return isinstance(member, property) or (member is classes.MISSING and hasattr(cls, "__getattr__"))


@replaces(hasattr)
@UnsplitIntrinsic
def has_attribute(cx: Interpreter, owner: Abstract, name: Abstract, /) -> Abstract:
    absent = Known(classes.MISSING)

    def is_present(found: Abstract) -> Abstract:
        return python_bool(satisfies(cx, found, lambda one: not (isinstance(one, Known) and one.value is absent.value)))

    def known(one: Abstract, own: str) -> Abstract:
        member = classes.class_attribute(cx.type_of(one), own)
        if member is not classes.MISSING and not isinstance(member, types.MemberDescriptorType):
            return is_present(get_attribute.run(cx, one, Known(own), absent)) if _may_raise(cx, one, own) else TRUE
        return is_present(get_attribute.run(cx, one, Known(own), absent))

    return _by_name(cx, owner, name, known, lambda one, text: is_present(_undeclared(cx, one, text, absent)))


def _assign(cx: Interpreter, owner: Abstract, name: Abstract, value: Abstract, hooks: bool) -> Abstract:
    def unknown(one: Abstract, text: Abstract) -> NoReturn:
        cx.throw(Unsupported, "msc can't add an attribute whose name is known only at run time: set it in `__init__`")

    def known(one: Abstract, own: str) -> None:
        is_method = isinstance(classes.class_attribute(cx.type_of(one), own), types.FunctionType)
        if is_method and not isinstance(name, Known):
            unknown(one, name)
        attributes.put(cx, one, own, value, hooks)

    _by_name(cx, owner, name, known, unknown)
    return NONE


@replaces(setattr, delattr)
@UnsplitIntrinsic
def set_attribute(cx: Interpreter, owner: Abstract, name: Abstract, value: Abstract = UNBOUND, /) -> Abstract:
    return _assign(cx, owner, name, value, hooks=True)


@replaces(object.__setattr__, object.__delattr__)
@UnsplitIntrinsic
def set_own_attribute(cx: Interpreter, owner: Abstract, name: Abstract, value: Abstract = UNBOUND, /) -> Abstract:
    return _assign(cx, owner, name, value, hooks=False)
