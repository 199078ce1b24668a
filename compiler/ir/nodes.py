"""Operations, blocks, functions and modules. All are immutable: a pass builds new ones."""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from msc.compiler.diagnostics import Location
from msc.compiler.ir.index import Index
from msc.compiler.ir.types import Declared, Type
from msc.compiler.ir.values import Const, Global, Value

Operand = Value | Const | Index  # an i64 operand is always an Index


class Effect(enum.Flag):
    NONE = 0
    READ = enum.auto()  # of mutable memory
    WRITE = enum.auto()
    ALLOCATE = enum.auto()  # the result has an identity of its own
    RAISE = enum.auto()
    IO = enum.auto()  # seen outside the program, in order
    OBSERVABLE = WRITE | RAISE | IO
    ANY = READ | WRITE | ALLOCATE | RAISE | IO

    # Every pass asks these of every operation, and Flag's own take several times as long.

    def __and__(self, other: Effect) -> Effect:
        return _EFFECTS[self._value_ & other._value_]

    def __or__(self, other: Effect) -> Effect:
        return _EFFECTS[self._value_ | other._value_]


_EFFECTS = tuple(map(Effect, range(Effect.ANY.value + 1)))


class InvalidIR(Exception):
    """The IR breaks one of its rules."""


@dataclass(frozen=True, eq=False)
class Primitive:
    """A kind of operation, with all that generic code needs to know of it.

    `check` raises InvalidIR for an ill-typed op. `evaluate(op, *operands)` is the reference meaning, for
    primitives that need nothing of the machine: scalars are NumPy's (or arrays of them, one for each point
    of an enclosing domain), refs and tensors are flat arrays, records are lists, and null is None.
    """

    name: str
    check: Callable[[Op], None]
    effects: Effect | Callable[[Op], Effect] = Effect.NONE
    evaluate: Callable[..., Any] | None = None

    def __repr__(self) -> str:
        return self.name


def values_of(operands: Iterable[Operand]) -> Iterator[Value]:
    for operand in operands:
        if isinstance(operand, Value):
            yield operand
        elif isinstance(operand, Index):
            yield from operand.values


def in_order(values: Iterable[Value]) -> list[Value]:
    return sorted(values, key=lambda value: value.serial)


@dataclass(frozen=True, eq=False)
class Op:
    primitive: Primitive
    operands: tuple[Operand, ...]
    results: tuple[Value, ...] = ()
    regions: tuple[Block, ...] = ()
    attributes: Mapping[str, Any] = field(default_factory=dict)
    location: Location | None = None

    @property
    def result(self) -> Value:
        (only,) = self.results
        return only

    @property
    def body(self) -> Block:
        (only,) = self.regions
        return only

    def index(self, position: int) -> Index:
        operand = self.operands[position]
        if not isinstance(operand, Index):
            raise InvalidIR(f"operand {position} of {self.primitive} must be an i64, not {operand.type}")
        return operand

    @property
    def sizes(self) -> tuple[Index, ...]:
        """The operands of an op that takes only sizes."""
        return tuple(map(self.index, range(len(self.operands))))

    @property
    def effects(self) -> Effect:
        own = self.primitive.effects
        return own if type(own) is Effect and not self.regions else self._gathered_effects

    @cached_property
    def _gathered_effects(self) -> Effect:
        own = self.primitive.effects
        total = own if isinstance(own, Effect) else own(self)
        for region in self.regions:
            total |= region.effects
        return total

    @cached_property
    def uses(self) -> frozenset[Value]:
        """The values from outside that the op or its regions mention."""
        return frozenset(values_of(self.operands)).union(*(region.uses for region in self.regions))

    def walk(self) -> Iterator[Op]:
        yield self
        for region in self.regions:
            yield from region.walk()


@dataclass(frozen=True, eq=False)
class Block:
    """Ordered operations with one exit. It sees the values of the blocks around it."""

    params: tuple[Value, ...]
    ops: tuple[Op, ...]
    yields: tuple[Operand, ...]

    @cached_property
    def effects(self) -> Effect:
        total = Effect.NONE
        for op in self.ops:
            total |= op.effects
        return total

    @cached_property
    def uses(self) -> frozenset[Value]:
        used = frozenset(values_of(self.yields)).union(*(op.uses for op in self.ops))
        return used.difference(self.params, *(op.results for op in self.ops))

    @cached_property
    def _all_ops(self) -> tuple[Op, ...]:
        found: list[Op] = []
        for op in self.ops:
            found.append(op)
            for region in op.regions:
                found += region._all_ops
        return tuple(found)

    def walk(self) -> Iterator[Op]:
        """Every operation at any depth, each before those inside it."""
        return iter(self._all_ops)


@dataclass(frozen=True, eq=False)
class Function:
    """A `kernel` holds one parallel loop nest; `recursive` functions count against the recursion limit.

    A `gpu` kernel runs on the GPU, and any other `gpu` function launches its parallel loops there.
    """

    name: str
    body: Block
    results: tuple[Declared, ...] = ()
    kernel: bool = False
    recursive: bool = False
    gpu: bool = False

    @cached_property
    def primitives(self) -> frozenset[Primitive]:
        return frozenset(op.primitive for op in self.body.walk())

    @cached_property
    def blocks(self) -> tuple[Block, ...]:
        """The body and every region, each before those inside it."""
        return (self.body, *(region for op in self.body.walk() for region in op.regions))


@dataclass(frozen=True, eq=False)
class Module:
    """`entries` and `initializer` name functions without parameters or results. `state` types the persistent record."""

    functions: Mapping[str, Function]
    entries: tuple[str, ...]
    initializer: str | None = None
    state: tuple[Type, ...] = ()

    @property
    def roots(self) -> tuple[str, ...]:
        return self.entries if self.initializer is None else (self.initializer, *self.entries)

    def walk(self) -> Iterator[Op]:
        for function in self.functions.values():
            yield from function.body.walk()

    @cached_property
    def globals(self) -> Mapping[str, Global]:
        """The arrays that operations mention, in order of first use, under unique names."""
        named: dict[str, Global] = {}
        for array in dict.fromkeys(op.attributes["array"] for op in self.walk() if "array" in op.attributes):
            named[array.name if array.name not in named else f"{array.name}#{len(named)}"] = array
        return named

    @cached_property
    def writable_globals(self) -> frozenset[Global]:
        return frozenset(op.attributes["array"] for op in self.walk() if op.primitive.name == "global")
