"""The one way to make IR. Each operation is folded, shared with an equal one, or appended, as it is emitted."""

import functools
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from msc.compiler.diagnostics import Location
from msc.compiler.ir.facts import Facts
from msc.compiler.ir.index import ZERO, Index, IndexLike, product
from msc.compiler.ir.nodes import Block, Effect, Op, Operand, Primitive
from msc.compiler.ir.scope import Scope, as_operand
from msc.compiler.ir.types import I64, RECORD, SIZE, Declared, DType, Record, Ref, Tensor, Type, plain
from msc.compiler.ir.values import FALSE, TRUE, Const, Global, Value
from msc.compiler.primitives import arrays, control, identities, memory
from msc.compiler.primitives.externs import EXTERN, EXTERNS
from msc.compiler.primitives.identities import constant
from msc.compiler.primitives.rules import element_of
from msc.compiler.primitives.scalar_functions import BITCAST, CAST, COMMUTATIVE, SCALAR_FUNCTIONS, ScalarFunction

OperandLike = Operand | int  # a Python int is an i64
_MIRRORED = {"greater": "less", "greater_equal": "less_equal"}


def zero(declared: Declared) -> Operand:
    """0 or null: what a path yields for a value that it doesn't have."""
    type_ = plain(declared)
    return constant(0, type_) if isinstance(type_, DType) else Const(None, type_)


def as_index(operand: Operand) -> Index:
    assert isinstance(operand, Index), f"{operand} is {operand.type}, not i64"
    return operand


def _limits(type_: Type) -> tuple[int, int] | None:
    """The range of an integer type that is narrower than i64."""
    if not isinstance(type_, DType) or type_.kind not in "biu" or type_.bits == I64.bits:
        return None
    return (0, 1) if type_.kind == "b" else (int(np.iinfo(type_.numpy).min), int(np.iinfo(type_.numpy).max))


class Builder:
    """Emits into `scope`. A region is a new scope: fill it `inside`, `close` it, and give it to its operation."""

    def __init__(self, params: Sequence[Declared] = ()) -> None:
        self.scope = Scope(None, map(Value, params))
        self.location: Location | None = None
        self.definitions: dict[Value, Op] = {}

    @property
    def facts(self) -> Facts:
        return self.scope.facts

    # Operations

    def emit(
        self,
        primitive: Primitive,
        operands: Sequence[OperandLike] = (),
        results: Sequence[Declared] = (),
        regions: Sequence[Block] = (),
        attributes: Mapping[str, Any] | None = None,
    ) -> tuple[Operand, ...]:
        given = tuple(map(self.current, operands))
        if primitive.name in COMMUTATIVE and identities.constant_value(given[0]) is not None:
            given = given[::-1]
        op = Op(primitive, given, tuple(map(Value, results)), tuple(regions), attributes or {}, self.location)
        if isinstance(primitive, ScalarFunction):
            if (simpler := identities.simplify(op, self.facts, self.definitions)) is not None:
                return (simpler,)
        elif primitive is control.CHECK and given[0] == TRUE:
            return ()
        elif primitive is memory.REGROUP and given[1] == TRUE:
            return given[:1]
        elif primitive is memory.LENGTH and (length := self.known_length(given[0])) is not None:
            return (length,)
        if regions or op.effects not in (Effect.NONE, Effect.READ):
            return self.append(op)
        key: Hashable = (primitive, given, tuple(results), tuple(op.attributes.items()))
        if (earlier := self.scope.lookup(key)) is not None:
            return tuple(map(self.current, earlier))
        made = (self.scope.reads if op.effects else self.scope.pure)[key] = self.append(op)
        return made

    def append(self, op: Op) -> tuple[Operand, ...]:
        """Adds an operation as it is."""
        self.scope.ops.append(op)
        self.definitions.update(dict.fromkeys(op.results, op))
        if op.effects & Effect.WRITE:
            self.scope.reads.clear()
        if op.primitive is control.CHECK:
            self.assume(op.operands[0], True)
        elif op.primitive.name == "select" and op.result.type is I64:
            lows, highs = zip(*(self.facts.interval(op.index(arm)) for arm in (1, 2)), strict=True)
            self.facts.assume_range(op.result, min(lows), max(highs))
        elif op.primitive.name == "remainder" and op.result.type is I64 and self.facts.at_most(0, op.index(1)):
            self.facts.assume_range(op.result, 0, self.facts.interval(op.index(1))[1])
        elif op.primitive is CAST and op.result.type is I64 and (limits := _limits(op.operands[0].type)):
            self.facts.assume_range(op.result, *limits)
        if op.primitive is control.RAISE or (op.primitive is control.CHECK and op.operands[0] == FALSE):
            self.scope.ended = True
        return tuple(map(as_operand, op.results))

    def current(self, operand: OperandLike) -> Operand:
        """The simplest form that an operand has here."""
        if isinstance(operand, Const):
            return constant(operand.value, I64) if operand.type is I64 else operand
        if isinstance(operand, Value) and operand.type is not I64:
            truth = self.scope.truths.get(operand)
            return operand if truth is None else TRUE if truth else FALSE
        return self.facts.simplify(Index.of(operand))

    def assume(self, condition: Operand, truth: bool) -> None:
        """Learns, for the rest of the scope, what follows from a condition's value."""
        if not isinstance(condition, Value):
            return
        self.scope.truths[condition] = truth
        op = self.definitions.get(condition)
        match (op.primitive.name, truth, op.operands) if op else None:
            case ("invert", _, [inner]):
                self.assume(inner, not truth)
            case ("bitwise_and", True, parts) | ("bitwise_or", False, parts):
                for part in parts:
                    self.assume(part, truth)
            case ("less" | "less_equal" as name, _, [Index() as a, Index() as b]):
                low, high = (a, b) if truth else (b, a)
                self.facts.assume_le(low + int((name == "less") == truth), high)
            case ("equal" | "not_equal" as name, _, [Index() as a, Index() as b]):
                (self.facts.assume_equal if (name == "equal") == truth else self.facts.assume_different)(a, b)

    def known_length(self, array: Operand) -> Index | None:
        op = self.definitions.get(array) if isinstance(array, Value) else None
        if op is None:
            return ZERO if isinstance(array, Const) else None
        if op.primitive in (arrays.BUILD, memory.ALLOC):
            return self.facts.simplify(product(op.sizes))
        if op.primitive in (memory.GLOBAL, memory.CONSTANT) and memory.SHARES not in op.attributes:
            return Index.of(op.attributes["array"].data.size)
        return self.known_length(op.operands[0]) if op.primitive in (memory.THAW, memory.FREEZE) else None

    # Regions

    def open(self, params: Sequence[Declared] = ()) -> Scope:
        """A plain region: the body of a `while` or `try`, or a handler."""
        return Scope(self.scope, map(Value, params))

    def open_branch(self, condition: Operand, truth: bool) -> Scope:
        scope = self.open()
        scope.reads = dict(self.scope.reads)
        with self.inside(scope):
            self.assume(condition, truth)
        return scope

    def open_for(self, count: IndexLike, carried: Sequence[Declared] = ()) -> Scope:
        """The body of a `for`. Its first argument is the index."""
        scope = self.open([I64, *carried])
        scope.facts.assume_index(scope.params[0], self.facts.simplify(Index.of(count)))
        return scope

    def open_domain(self, sizes: Sequence[Index], extra: Sequence[Declared] = ()) -> Scope:
        """The body of a parallel operation."""
        params = [Value(declared) for declared in [SIZE] * len(sizes) + list(extra)]
        scope = Scope(self.scope, params, self.facts.child(params[0] if params else None))
        for index, size in zip(params, sizes, strict=False):
            scope.facts.assume_index(index, size)
        return scope

    @contextmanager
    def inside(self, scope: Scope) -> Iterator[tuple[Operand, ...]]:
        """Emits into `scope`, which may be entered again until it is closed. Gives its arguments."""
        outer, self.scope = self.scope, scope
        try:
            yield scope.arguments
        finally:
            self.scope = outer

    def close(self, scope: Scope, yields: Sequence[OperandLike] = ()) -> Block:
        # Yields keep their form: simplified under a branch's facts, two that are equal would stop looking so.
        exits = (Index.of(item) if isinstance(item, int) else item for item in yields)
        typed = (self.current(item) if item.type is I64 and not isinstance(item, Index) else item for item in exits)
        return Block(scope.params, tuple(scope.ops), tuple(typed))

    def branch(
        self,
        condition: Operand,
        then: Callable[[], Sequence[Operand]],
        otherwise: Callable[[], Sequence[Operand]],
        like: Sequence[Value] | None = None,
    ) -> tuple[Operand, ...]:
        """An `if` whose arms yield the same types; only one arm, in line, if the condition is known."""
        condition = self.current(condition)
        if isinstance(condition, Const):
            return tuple((then if condition.value else otherwise)())
        blocks = []
        for truth, arm in ((True, then), (False, otherwise)):
            with self.inside(scope := self.open_branch(condition, truth)):
                blocks.append(self.close(scope, arm()))
        declared = [item.type for item in blocks[0].yields] if like is None else [value.declared for value in like]
        return self.emit(control.IF, [condition], declared, blocks)

    def when(self, condition: Operand, then: Callable[[], object]) -> None:
        """An `if` with one arm and no results."""

        def arm() -> Sequence[Operand]:
            then()
            return ()

        self.branch(condition, arm, tuple)

    def loop(
        self, count: IndexLike, initial: Sequence[Operand], body: Callable[..., Sequence[Operand]]
    ) -> tuple[Operand, ...]:
        """A `for` that runs to its end. `body(index, *carried)` gives the next carried values."""
        types = [item.type for item in initial]
        with self.inside(scope := self.open_for(count, types)) as arguments:
            block = self.close(scope, [TRUE, *body(*arguments)])
        return self.emit(control.FOR, [Index.of(count), *initial], types, [block])

    def in_turn(self, count: IndexLike, step: Callable[[Index], object]) -> None:
        """A `for` that carries nothing."""

        def body(index: Index) -> Sequence[Operand]:
            step(index)
            return ()

        self.loop(count, [], body)

    def repeat(self, initial: Sequence[Operand], body: Callable[..., Sequence[Operand]]) -> tuple[Operand, ...]:
        """A `while`. `body(*carried)` gives whether to go on, then the next carried values."""
        types = [item.type for item in initial]
        with self.inside(scope := self.open(types)) as arguments:
            block = self.close(scope, body(*arguments))
        return self.emit(control.WHILE, initial, types, [block])

    def _domain(self, sizes: Sequence[IndexLike], body: Callable[..., Sequence[Operand]]) -> tuple[list[Index], Block]:
        """An axis of size 1 gets no index, so that `keepdims` and its like leave no trace."""
        extents = [self.facts.simplify(Index.of(size)) for size in sizes]
        kept = [size for size in extents if size != 1]
        with self.inside(scope := self.open_domain(kept)) as arguments:
            indices = iter(arguments)
            return kept, self.close(scope, body(*(ZERO if size == 1 else next(indices) for size in extents)))

    def build(self, sizes: Sequence[IndexLike], element: Callable[..., Operand]) -> Operand:
        """The row-major tensor of `element(*indices)`."""
        kept, block = self._domain(sizes, lambda *indices: [element(*indices)])
        dtype = block.yields[0].type
        assert isinstance(dtype, DType)
        return self.emit(arrays.BUILD, kept, [Tensor(dtype)], [block])[0]

    def reduce(self, reducer: str, sizes: Sequence[IndexLike], term: Callable[..., Operand]) -> Operand:
        return self.reduce_together(reducer, sizes, lambda *indices: [term(*indices)])[0]

    def reduce_together(
        self, reducer: str, sizes: Sequence[IndexLike], terms: Callable[..., Sequence[Operand]]
    ) -> tuple[Operand, ...]:
        kept, block = self._domain(sizes, terms)
        return self.emit(arrays.REDUCE, kept, [item.type for item in block.yields], [block], {"op": reducer})

    def forall(self, sizes: Sequence[IndexLike], body: Callable[..., object]) -> None:
        def point(*indices: Index) -> Sequence[Operand]:
            body(*indices)
            return ()

        kept, block = self._domain(sizes, point)
        self.emit(arrays.FORALL, kept, [], [block])

    def positions(self, mask: Operand) -> Operand:
        return self.emit(arrays.POSITIONS, [mask], [Tensor(I64)])[0]

    # Scalars

    def apply(self, name: str, *operands: OperandLike) -> Operand:
        """A scalar function by name. "greater" and "greater_equal" are accepted, and mirrored."""
        given = [self.current(operand) for operand in (operands[::-1] if name in _MIRRORED else operands)]
        function = SCALAR_FUNCTIONS[_MIRRORED.get(name, name)]
        assert function.result_type is not None
        return self.emit(function, given, [function.result_type(*(operand.type for operand in given))])[0]

    def all_of(self, conditions: Iterable[Operand]) -> Operand:
        return functools.reduce(functools.partial(self.apply, "bitwise_and"), [TRUE, *conditions])

    def any_of(self, conditions: Iterable[Operand]) -> Operand:
        return functools.reduce(functools.partial(self.apply, "bitwise_or"), [FALSE, *conditions])

    def named(self, index: Index) -> Index:
        """An index as one value, which keeps small the indices that are made of it."""
        return as_index(self.apply("materialize", index))

    def cast(self, operand: Operand, dtype: DType) -> Operand:
        return self.emit(CAST, [operand], [dtype])[0]

    def bitcast(self, operand: Operand, dtype: DType) -> Operand:
        return self.emit(BITCAST, [operand], [dtype])[0]

    def check(self, holds: Operand, kind: str, message: str, *numbers: IndexLike) -> None:
        self.emit(control.CHECK, [holds, *numbers], attributes={"kind": kind, "message": message})

    # Memory

    def alloc(self, element: DType | Ref | Record, sizes: Sequence[IndexLike]) -> Operand:
        return self.emit(memory.ALLOC, sizes, [Ref(element)])[0]

    def thaw(self, tensor: Operand) -> Operand:
        assert isinstance(tensor.type, Tensor)
        return self.emit(memory.THAW, [tensor], [Ref(tensor.type.element)])[0]

    def load(self, array: Operand, index: IndexLike, declared: Declared | None = None) -> Operand:
        return self.emit(memory.LOAD, [array, index], [declared or element_of(array)])[0]

    def store(self, ref: Operand, index: IndexLike, value: OperandLike) -> None:
        self.emit(memory.STORE, [ref, index, value])

    def accumulate(self, ref: Operand, index: IndexLike, term: Operand) -> None:
        """`ref[index] += term`, as part of a sum whose terms may be reordered."""
        self.emit(
            memory.STORE, [ref, index, self.apply("add", self.load(ref, index), term)], attributes={"summed": True}
        )

    def combine(self, name: str, ref: Operand, index: IndexLike, value: OperandLike) -> None:
        self.emit(memory.COMBINE, [ref, index, value], attributes={"op": name})

    def length(self, array: Operand) -> Index:
        return as_index(self.emit(memory.LENGTH, [array], [SIZE])[0])

    def global_ref(self, array: Global) -> Operand:
        return self.emit(memory.GLOBAL, [], [Ref(array.dtype)], attributes={"array": array})[0]

    def constant_tensor(self, array: Global) -> Operand:
        return self.emit(memory.CONSTANT, [], [Tensor(array.dtype)], attributes={"array": array})[0]

    def record(self, fields: Sequence[OperandLike]) -> Operand:
        return self.emit(memory.NEW_RECORD, fields, [RECORD])[0]

    def get_field(self, record: Operand, slot: int, declared: Declared) -> Operand:
        return self.emit(memory.GET_FIELD, [record], [declared], attributes={"slot": slot})[0]

    def set_field(self, record: Operand, slot: int, value: OperandLike) -> None:
        self.emit(memory.SET_FIELD, [record, value], attributes={"slot": slot})

    # Calls

    def call(self, function: str, arguments: Sequence[OperandLike], results: Sequence[Declared]) -> tuple[Operand, ...]:
        return self.emit(control.CALL, arguments, results, attributes={"function": function})

    def extern(self, name: str, *operands: OperandLike) -> tuple[Operand, ...]:
        return self.emit(EXTERN, operands, EXTERNS[name].results, attributes={"name": name})
