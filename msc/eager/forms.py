"""How the outputs of a compiled call become Python objects: new ones, or the caller's own, changed in place."""

from __future__ import annotations

import collections
import contextlib
import types
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from msc.compiler.frontend import classes
from msc.jitted import NativeClosure
from msc.runtime import schema
from msc.snapshots.snapshot import Snapshot


def identity_of_place(place: Any) -> Any:
    """The identities of the caller's objects are negative. Those that compiled code gives out are positive."""
    return -1 - 2 * place


def identity_of_member(number: Any) -> Any:
    return -2 - 2 * number


class Scene:
    """The objects of one call, by identity."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.filled: dict[object, Any] = {}

    def given(self, identity: int) -> Any:
        number, is_member = divmod(-1 - identity, 2)
        return self.snapshot.members[number] if is_member else self.snapshot.nodes[number][0]


class Form:
    @property
    def type(self) -> schema.Type:
        """Of what is output."""
        return schema.NONE

    def decode(self, output: Any, scene: Scene) -> Any:
        raise NotImplementedError


@dataclass(frozen=True)
class Leaf(Form):
    """A number, a string or an array, which the loader decodes."""

    own: schema.Type

    @property
    def type(self) -> schema.Type:
        return self.own

    def decode(self, output: Any, scene: Scene) -> Any:
        return output


@dataclass(frozen=True)
class Constant(Form):
    value: Any

    def decode(self, output: Any, scene: Scene) -> Any:
        return self.value


@dataclass(frozen=True)
class Given(Form):
    """One of the objects that the call started with."""

    place: int

    def decode(self, output: Any, scene: Scene) -> Any:
        return scene.snapshot.nodes[self.place][0]


@dataclass(frozen=True)
class Choice(Form):
    """The tag is output twice, as the loader keeps a union's to itself."""

    options: Sequence[Form]

    @property
    def type(self) -> schema.Type:
        return schema.TupleType((schema.INT, schema.UnionType(tuple(option.type for option in self.options))))

    def decode(self, output: Any, scene: Scene) -> Any:
        return self.options[output[0]].decode(output[1], scene)


@dataclass(frozen=True)
class Repeated(Form):
    item: Form

    @property
    def type(self) -> schema.Type:
        return schema.ListType(self.item.type)

    def decode(self, output: Any, scene: Scene) -> Any:
        return output if isinstance(self.item, Leaf) else [self.item.decode(row, scene) for row in output]


@dataclass(frozen=True)
class Compound(Form):
    """What `make` gives for a list of the parts."""

    make: Callable[[list[Any]], Any]
    parts: Sequence[Form]

    @property
    def type(self) -> schema.Type:
        return schema.TupleType(tuple(part.type for part in self.parts))

    def decode(self, output: Any, scene: Scene) -> Any:
        return self.make([part.decode(item, scene) for part, item in zip(self.parts, output)])


@dataclass(frozen=True)
class Native(Form):
    """A closure in the library. `outcomes` has the form of its result, by the name of its entry."""

    own: schema.ClosureType
    outcomes: Mapping[str, Form]

    @property
    def type(self) -> schema.Type:
        return self.own

    def decode(self, output: Any, scene: Scene) -> Any:
        outcome = self.outcomes[self.own.call.entry]
        return NativeClosure(lambda *args: outcome.decode(output(*args), Scene(scene.snapshot)))


@dataclass(frozen=True)
class Reference(Form):
    """A mutable object whose contents are output elsewhere."""

    cls: Any
    identity: Form

    @property
    def type(self) -> schema.Type:
        return self.identity.type

    def decode(self, output: Any, scene: Scene) -> Any:
        identity = self.identity.decode(output, scene)
        if isinstance(identity, int) and identity < 0:
            return scene.given(identity)
        if identity not in scene.filled:
            scene.filled[identity] = self.cls.__new__(self.cls)
        return scene.filled[identity]


@dataclass(frozen=True)
class Mutable(Form):
    """An instance, a cell or a container. A field that is `MISSING` is deleted."""

    reference: Reference
    fields: Mapping[str, Form]
    rows: Form

    @property
    def type(self) -> schema.Type:
        return schema.TupleType(tuple(part.type for part in (self.reference, self.rows, *self.fields.values())))

    def decode(self, output: Any, scene: Scene) -> Any:
        item = self.reference.decode(output[0], scene)
        rows = self.rows.decode(output[1], scene)
        fields = {name: form.decode(part, scene) for (name, form), part in zip(self.fields.items(), output[2:])}
        if isinstance(item, collections.deque):
            collections.deque.__init__(item, rows, fields.pop("maxlen"))
        elif rows is not None:
            _refill(item, rows)
        for name, value in fields.items():
            set_field(item, name, value)
        return item


def _refill(container: Any, rows: list[Any]) -> None:
    """By the built-in methods, as the effects of a subclass's own are among the rows already."""
    base: Any = next(cls for cls in (collections.OrderedDict, dict, set, list) if isinstance(container, cls))
    base.clear(container)
    if base is collections.OrderedDict:
        for key, value in rows:
            base.__setitem__(container, key, value)
    else:
        (base.extend if base is list else base.update)(container, rows)


def set_field(item: Any, name: str, value: Any) -> None:
    name = "cell_contents" if isinstance(item, types.CellType) else name
    if value is not classes.MISSING:
        object.__setattr__(item, name, value)
    else:
        with contextlib.suppress(AttributeError):
            object.__delattr__(item, name)
