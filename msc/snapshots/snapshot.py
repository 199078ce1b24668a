"""Lists every object that a call can reach, and makes of them the key of its compiled code.

This runs at every call. Two calls with equal keys have lists that match place by place, and differ only in their
inputs: arrays, tables, and the numbers and strings that are not constants.
"""

from __future__ import annotations

import collections
import enum
import functools
import marshal
import sys
import types
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from msc.callbacks import Callback
from msc.compiler.frontend import classes
from msc.jitted import Jitted, NativeClosure
from msc.parameters import Parameter
from msc.snapshots import generators, reach, tables
from msc.snapshots.terms import (
    ARGUMENT,
    CAPTURED,
    DISTANT,
    FIXED,
    GLOBAL,
    Again,
    ArrayInput,
    Changes,
    Generality,
    Namespace,
    Role,
    Token,
    Variable,
)
from msc.user_primitives import Primitive

_LONG = 32
"""A container of more numbers or strings than this is taken whole."""
_PLAIN = frozenset({type(None), bool, int, float, complex, str, bytes})
_DESCRIPTORS = (property, staticmethod, classmethod, functools.cached_property)


class Snapshot:
    """Places 0, 1 and 2 hold the function, its positional arguments and its keyword arguments.

    A method that plots leads to all of a plotting library. So the code of an installed package is followed only if it
    is among those `opened`, which are the ones that turn out to be compiled. None opens them all.
    """

    def __init__(
        self,
        call: tuple[Any, Any, Any],
        changes: Changes,
        generality: Generality,
        opened: frozenset[str] | None = frozenset(),
    ) -> None:
        self._opened = opened
        self._changes = changes if generality >= Generality.CHANGED else {}
        self._generality = generality
        self.nodes: list[tuple[Any, int, Any, Role]] = [
            (item, -1, at, role) for at, (item, role) in enumerate(zip(call, (CAPTURED, ARGUMENT, ARGUMENT)))
        ]
        """Each object, with the place of its holder, its label there, and its role."""
        self.tokens: list[Token] = []
        self.paths: list[int] = []
        """A number for the way to each object, which doesn't depend on what else is reached."""
        self.inputs: dict[int, Any] = {}
        """By place, the value to pass. The token there is its pattern."""
        self.members: list[Any] = []
        """The mutable objects in the tables."""
        self.places: dict[int, int] = {}
        """By `id`, for the objects whose identity matters."""
        self.kept: list[object] = []
        """The objects whose `id` is in the key, and which must live as long as it does."""
        self.namespaces: dict[int, Namespace] = {}
        self.imports: set[str] = set()
        """The modules that the functions import when they run."""
        self._variables: set[tuple[int, str]] = set()
        self._attributes: set[str] = set()
        self._consulted: list[tuple[int, dict[str, Any], bool]] = []
        self._found: list[tuple[int, str]] = []
        self._sizes: dict[int, str] = {}
        self._walk()
        self.key = (opened, *self.tokens, *self._found)

    @property
    def has_shared_members(self) -> bool:
        """Whether a table holds an object that is also reached another way, which passing it would copy."""
        ids = set(map(id, self.members))
        return len(ids) < len(self.members) or any(
            self.places[at] not in self.inputs for at in ids & self.places.keys()
        )

    @property
    def links(self) -> tuple[Path, ...]:
        """The files that the C primitives name."""
        primitives = (item for item, *_ in self.nodes if isinstance(item, Primitive))
        return tuple(dict.fromkeys(link for each in primitives for link in each.links))

    def _walk(self) -> None:
        nodes, tokens, paths, at = self.nodes, self.tokens, self.paths, 0
        while at < len(nodes):
            item, holder, label, role = nodes[at]
            step = label.name if type(label) is Variable else label
            paths.append(hash((paths[holder] if holder >= 0 else 0, step)))
            cls: Any = type(item)
            visit, is_shared = _visitor(cls)
            if is_shared and (first := self.places.setdefault(id(item), at)) != at:
                tokens.append(Again(first))
            else:
                tokens.append(visit(self, item, at, role))
            at += 1
            if at == len(nodes):
                self._consult()

    def _consult(self) -> None:
        """Adds, of modules and foreign objects, only the attributes that some code names."""
        for at, namespace, is_module in self._consulted:
            for name in sorted(self._attributes.intersection(namespace)):
                if not name.startswith("__") and (id(namespace), name) not in self._variables:
                    self._variables.add((id(namespace), name))
                    self._found.append((at, name))
                    label = Variable(namespace, name) if is_module else name
                    self.nodes.append((namespace[name], at, label, GLOBAL if is_module else FIXED))

    def _hold(self, at: int, parts: Iterable[tuple[Any, Any]], role: Role) -> None:
        self.nodes += [(part, at, label, role) for label, part in parts]

    def _declare(self, at: int, owner: Namespace, names: Iterable[str], role: Role) -> tuple[str, ...]:
        held = owner if isinstance(owner, dict) else vars(owner)
        self.namespaces[id(owner)] = owner
        present = tuple([name for name in names if name in held])
        for name in present:
            if (id(owner), name) not in self._variables:
                self._variables.add((id(owner), name))
                self.nodes.append((held[name], at, Variable(owner, name), role))
        return present

    def _is_closed(self, module_name: object) -> bool:
        package = reach.installed_package(module_name)
        return package is not None and self._opened is not None and package not in self._opened

    def _identity(self, item: object) -> Token:
        self.kept.append(item)
        return id(item)

    # Each of these gives the token of an object, and adds its parts to the list.

    def _scalar(self, item: Any, at: int, role: Role) -> Token:
        cls = type(item)
        if issubclass(cls, float | complex | np.inexact):
            is_input = role >= GLOBAL and self._generality >= Generality.FLOATS
        else:
            is_input = (
                role is ARGUMENT and self._generality is Generality.ARGUMENTS and not issubclass(cls, str | bytes)
            )
        if (is_input or (role and self.paths[at] in self._changes)) and _can_pass(item):
            self.inputs[at] = item
            return tables.SCALARS[cls]
        return cls, item if cls in (int, str, bytes) else repr(item)  # -0.0 equals 0.0, and NaN nothing

    def _value(self, item: Any, at: int, role: Role) -> Token:
        # Equal ranges may have other ends, and 1 equals 1.0.
        return type(item), item, repr(item) if isinstance(item, range | frozenset) else None

    def _array(self, item: Any, at: int, role: Role) -> Token:
        details: Token = None
        if type(item) is not np.ndarray:
            details = (item.name, item.requires_grad, item.sparse_grad) if isinstance(item, Parameter) else type(item)
            item = np.asarray(item)
        if (dtype := tables.DTYPES.get(item.dtype)) is None:
            return details, item.dtype, item.shape, item.tobytes()
        sizes = item.shape
        if axes := self._changes.get(self.paths[at]):
            names = self._sizes
            sizes = tuple(names.setdefault(n, f"n{len(names)}") if axis in axes else n for axis, n in enumerate(sizes))
        self.inputs[at] = item
        return ArrayInput(dtype, sizes, item.flags.writeable, details)

    def _tuple(self, item: Any, at: int, role: Role) -> Token:
        self._hold(at, enumerate(item), DISTANT if role is GLOBAL else role)
        return type(item), len(item), type(item) is not tuple and self._class_of(item, at)

    def _container(self, item: Any, at: int, role: Role) -> Token:
        cls, is_dict = type(item), isinstance(item, dict)
        is_flat = len(item) > _LONG and _PLAIN.issuperset(map(type, (*item, *item.values()) if is_dict else item))
        is_long = len(item) > _LONG and role is ARGUMENT and self._generality is Generality.ARGUMENTS
        wanted = self.paths[at] in self._changes or (is_long and (is_flat or cls is list))
        if wanted and role and at > 2 and (pattern := self._table(item, at)) is not None:
            return pattern
        inner = role if role is ARGUMENT or (role is CAPTURED and len(item) <= _LONG) else DISTANT
        extras = cls not in classes.CONTAINERS and self._instance(item, at, DISTANT)
        if is_flat:
            return cls, len(item), marshal.dumps(list(item.items() if is_dict else item), 2), extras
        if is_dict and all(type(key) is str for key in item):
            self._hold(at, (((key,), part) for key, part in item.items()), inner)
            return cls, tuple(item), extras
        if is_dict or isinstance(item, set):
            self._hold(at, ((None, key) for key in item), FIXED)
        self._hold(at, (((key,), part) for key, part in item.items()) if is_dict else (), inner)
        self._hold(at, enumerate(item) if isinstance(item, list | collections.deque) else (), inner)
        return cls, len(item), getattr(item, "maxlen", None), extras

    def _table(self, item: Any, at: int) -> tables.Pattern | None:
        try:
            pattern = tables.pattern_of([item])
        except tables.IrregularError:
            return None
        self.inputs[at] = tables.encode(pattern, item, self.members)
        for cls in tables.classes_in(pattern):
            self._hold(at, [("__class__", cls)], FIXED)
        return pattern

    def _class_of(self, item: Any, at: int) -> bool:
        self.nodes.append((type(item), at, "__class__", FIXED))
        return True

    def _instance(self, item: Any, at: int, role: Role) -> Token:
        if self._is_closed(type(item).__module__) and not isinstance(item, classes.CONTAINERS):
            return self._foreign(item, at, role)
        cls, fields = type(item), classes.instance_fields(item)
        if any(name != "__wrapped__" and part is fields.get("__wrapped__") for name, part in fields.items()):
            fields = {name: part for name, part in fields.items() if not name.startswith("__")}
        if role is GLOBAL or not (hasattr(cls, "__dataclass_fields__") or cls is types.CellType):
            role = DISTANT
        self._hold(at, fields.items(), role if role or classes.is_frozen(cls) else DISTANT)
        return cls, tuple(fields), cls is not types.CellType and self._class_of(item, at)

    def _function(self, item: types.FunctionType, at: int, role: Role) -> Token:
        code, module = item.__code__, item.__globals__.get("__name__")
        is_own_closure = item.__closure__ and str(module).startswith("msc.")
        if (reach.is_settled(module) and not is_own_closure) or self._is_closed(module):
            return self._foreign(item, at, role)
        names, is_near = reach.names_in(code), self._is_near(at) and not item.__dict__
        self._attributes |= names.attributes
        self._hold(at, zip(code.co_freevars, item.__closure__ or ()), CAPTURED if is_near else DISTANT)
        defaults = [*zip(code.co_varnames[: code.co_argcount][::-1], (item.__defaults__ or ())[::-1])]
        defaults += (item.__kwdefaults__ or {}).items()
        self._hold(at, (((name,), part) for name, part in defaults), CAPTURED if is_near else FIXED)
        if names.imports:
            self.imports.update(names.imports)
            self._hold(at, ((None, sys.modules.get(name)) for name in names.imports), FIXED)
        if item.__dict__:
            self._consulted.append((at, item.__dict__, False))
        present = () if reach.is_settled(module) else self._declare(at, item.__globals__, names.globals, GLOBAL)
        # A marked function, such as a callback, is used as the very object that it is.
        identity = any(name.startswith("__msc_") for name in item.__dict__) and self._identity(item)
        return self._identity(code), self._identity(item.__globals__), len(defaults), present, identity

    def _is_near(self, at: int) -> bool:
        """Whether the call's own objects lead to this one, with no global on the way."""
        while at >= 0 and type(self.nodes[at][2]) is not Variable and self.nodes[at][3]:
            at = self.nodes[at][1]
        return at < 0

    def _wrapper(self, item: Any, at: int, role: Role) -> Token:
        role = DISTANT if role is GLOBAL else role
        if isinstance(item, functools.partial):
            self._hold(at, [("func", item.func), *enumerate(item.args)], role)
            self._hold(at, (((name,), part) for name, part in item.keywords.items()), role)
            return functools.partial, len(item.args), tuple(item.keywords)
        names = ("function",) if isinstance(item, Jitted) else ("__func__", "__self__")
        self._hold(at, ((name, getattr(item, name)) for name in names), role)
        return type(item)

    def _class(self, item: type, at: int, role: Role) -> Token:
        if reach.is_settled(item.__module__) or self._is_closed(item.__module__):
            return self._identity(item)
        self._hold(at, ((None, base) for base in item.__bases__), FIXED)
        fields = vars(item).get("__dataclass_fields__", {}).values()
        self._hold(at, ((None, each.default_factory) for each in fields if callable(each.default_factory)), FIXED)
        own = vars(item).items()
        names = [name for name, part in own if not name.startswith(("__", "_abc_")) or _is_method(part)]
        if issubclass(item, enum.Enum):
            names = [name for name in names if name[0] != "_" or name[-1] != "_" or name[1] == "_"]
        return self._identity(item), self._declare(at, item, names, DISTANT)

    def _module(self, item: types.ModuleType, at: int, role: Role) -> Token:
        if not reach.is_settled(item.__name__):
            self.namespaces[id(vars(item))] = vars(item)
            self._consulted.append((at, vars(item), True))
        return self._identity(item)

    def _primitive(self, item: Primitive, at: int, role: Role) -> Token:
        self._hold(at, [("body", item.body), *item.rules.items()], FIXED)
        return item.__name__, item.symbol, item.links, tuple(item.rules)

    def _callback(self, item: Callback, at: int, role: Role) -> Token:
        """What its function reaches is the host's business."""
        return self._identity(item), item.name, item.result

    def _native(self, item: NativeClosure, at: int, role: Role) -> Token:
        return NativeClosure

    def _generator(self, item: Any, at: int, role: Role) -> Token:
        state = item.bit_generator if isinstance(item, np.random.Generator) else generators.state_of(item)
        self._hold(at, [("state", state)], FIXED)
        return type(item)

    def _foreign(self, item: Any, at: int, role: Role) -> Token:
        cls = type(item)
        if isinstance(item, types.BuiltinMethodType) and not isinstance(item.__self__, types.ModuleType | None):
            self._hold(at, [("__self__", item.__self__)], FIXED)
            return cls, item.__name__
        if (
            cls.__module__.startswith(("numpy", "scipy"))
            and hasattr(item, "__dict__")
            and not hasattr(item, "__name__")
        ):
            self._hold(at, vars(item).items(), FIXED)
            return cls, tuple(vars(item))
        if isinstance(item, enum.Enum):
            self._hold(at, [("_value_", item.value), ("__class__", cls)], FIXED)
        if isinstance(item, slice | bytearray):
            return cls, repr(item)
        if callable(item) or isinstance(item, _DESCRIPTORS):
            names = ("__wrapped__", "fget", "fset", "fdel", "func", "pyfunc") if cls is not np.ufunc else ()
            self._hold(at, ((name, getattr(item, name)) for name in names if hasattr(item, name)), FIXED)
        elif isinstance(held := getattr(item, "__dict__", None), dict):
            self._consulted.append((at, held, False))
        return self._identity(item)


def _is_method(member: object) -> bool:
    return isinstance(member, (types.FunctionType, Jitted, *_DESCRIPTORS)) and not classes.is_generated(member)


def _can_pass(item: object) -> bool:
    if isinstance(item, str):
        return item.encode(errors="ignore").decode() == item
    return type(item) is not int or -(2**63) <= item < 2**63


@functools.lru_cache(maxsize=1024)
def _visitor(cls: type) -> tuple[Callable[[Snapshot, Any, int, Role], Token], bool]:
    """The method for the objects of a class, and whether their identity matters."""
    if cls in (type(None), bool, np.bool_, range, frozenset) or issubclass(cls, np.dtype):
        return Snapshot._value, False
    if cls in tables.SCALARS:
        return Snapshot._scalar, False
    if issubclass(cls, tuple):
        return Snapshot._tuple, False
    for bases, visit in (
        (classes.CONTAINERS, Snapshot._container),
        (np.ndarray, Snapshot._array),
        (types.FunctionType, Snapshot._function),
        ((types.MethodType, functools.partial, Jitted), Snapshot._wrapper),
        (type, Snapshot._class),
        (Primitive, Snapshot._primitive),
        (Callback, Snapshot._callback),
        (NativeClosure, Snapshot._native),
        (types.ModuleType, Snapshot._module),
        ((np.random.Generator, np.random.PCG64), Snapshot._generator),
        ((enum.Enum, str, int, float), Snapshot._foreign),
        ((types.CellType, types.SimpleNamespace), Snapshot._instance),
    ):
        if issubclass(cls, bases):
            return visit, True
    return Snapshot._instance if classes.is_model_class(cls) else Snapshot._foreign, True
