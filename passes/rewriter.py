"""The one rewrite engine: copies IR through a builder, so that every copy is also folded and simplified."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from msc.compiler.builder import Builder, as_index, zero
from msc.compiler.ir import forms
from msc.compiler.ir.index import ZERO, Atom, Factor, Index
from msc.compiler.ir.nodes import Block, Function, Module, Op, Operand, Primitive
from msc.compiler.ir.scope import Scope
from msc.compiler.ir.types import MAX_SIZE
from msc.compiler.ir.values import FALSE, Const, Value
from msc.compiler.primitives import arrays, control, memory
from msc.compiler.primitives.identities import constant

Operands = Sequence[Operand]


class Rewriter:
    """A pass overrides `visit`. Values that were never bound stand for themselves."""

    def __init__(self, builder: Builder | None = None) -> None:
        self.builder = builder or Builder()
        self.mapping: dict[Value, Operand] = {}
        self._atoms: dict[Atom, tuple[dict[Value, Operand | None], Index | None]] = {}
        self.loop_depth = 0  # how many of the sequential loops that it is copying are open

    def visit(self, op: Op) -> Operands:
        """Emits what replaces `op`, and gives what replaces its results."""
        return self.copy(op)

    def function(self, function: Function) -> Function:
        self.builder = Builder([param.declared for param in function.body.params])
        yields = self.inline(function.body, self.builder.scope.arguments)
        return replace(function, body=self.builder.close(self.builder.scope, yields))

    # Values

    def bind(self, old: Iterable[Value], new: Iterable[Operand]) -> None:
        for value, operand in zip(old, new, strict=True):
            self.mapping[value] = operand
            if value.is_size and not self.builder.facts.fits(size := as_index(operand), (0, MAX_SIZE)):
                self.builder.facts.assume_le(0, size)
                self.builder.facts.assume_le(size, MAX_SIZE)

    def _lookup(self, factor: Factor) -> Index | None:
        if isinstance(factor, Value):
            found = self.mapping.get(factor)
            return found if isinstance(found, Index) else None
        # A size such as that of a clipped slice recurs in every layer, and is slow to bring into canonical form.
        bindings = {value: self.mapping.get(value) for value in factor.values}
        if (known := self._atoms.get(factor)) is None or known[0] != bindings:
            args = tuple(arg.map_factors(self._lookup) for arg in factor.args)
            made = None if args == factor.args else forms.CONSTRUCTORS[factor.form](*args)
            known = self._atoms[factor] = bindings, made
        return known[1]

    def index(self, index: Index) -> Index:
        return self.builder.facts.simplify(index.map_factors(self._lookup))

    def operand(self, operand: Operand) -> Operand:
        if isinstance(operand, Index):
            return operand.map_factors(self._lookup)
        return self.mapping.get(operand, operand) if isinstance(operand, Value) else operand

    def operands(self, operands: Iterable[Operand]) -> list[Operand]:
        return [self.operand(operand) for operand in operands]

    # Blocks

    def inline(self, block: Block, arguments: Operands) -> list[Operand]:
        """Emits a block's operations here, and gives what it yields."""
        self.bind(block.params, arguments)
        self.emit_all(block.ops)
        return [zero(item.type) for item in block.yields] if self.builder.scope.ended else self.operands(block.yields)

    def emit_all(self, ops: Iterable[Op]) -> None:
        outer = self.builder.location
        for op in ops:
            if self.builder.scope.ended:
                break
            self.builder.location = op.location or outer
            self.bind(op.results, self.visit(op))
        self.builder.location = outer

    def region(self, block: Block, scope: Scope, arguments: Operands | None = None) -> Block:
        with self.builder.inside(scope) as own:
            return self.builder.close(scope, self.inline(block, own if arguments is None else arguments))

    def at_top(self, emit: Callable[[], Operand]) -> Operand:
        """Emits an operation without operands in the function's outermost block."""
        scope = self.builder.scope
        while scope.parent is not None:
            scope = scope.parent
        with self.builder.inside(scope):
            return emit()

    # Operations

    def copy(self, op: Op) -> Operands:
        operands = [self.builder.current(self.operand(operand)) for operand in op.operands]
        declared = [result.declared for result in op.results]

        def emit(regions: Sequence[Block] = ()) -> tuple[Operand, ...]:
            return self.builder.emit(op.primitive, operands, declared, regions, op.attributes)

        match op.primitive:
            case control.IF:
                return self._copy_if(op, operands[0])
            case control.FOR | control.WHILE:
                return self._copy_loop(op, operands)
            case arrays.CONTRACT:
                batch, rows, columns, depth = map(as_index, operands)
                domains = ([batch, rows, depth], [batch, depth, columns], [batch, rows, columns])
                extras = ((), (), (op.regions[2].params[-1].type,))
                return emit([*map(self.region, op.regions, map(self.builder.open_domain, domains, extras))])
            case arrays.BUILD | arrays.REDUCE | arrays.FORALL:
                return self._copy_parallel(op, list(map(as_index, operands)))
            case memory.GLOBAL | memory.CONSTANT | memory.STATE:
                return [self.at_top(lambda: emit()[0])]
            case memory.LOAD if (element := self._constant_element(operands[0], as_index(operands[1]))) is not None:
                return [element]
        return emit([self.region(block, self.builder.open([p.declared for p in block.params])) for block in op.regions])

    def plainly(self) -> "Rewriter":
        """A rewriter in the same place that only copies."""
        plain = Rewriter(self.builder)
        plain.mapping = self.mapping
        return plain

    def forked(self) -> "Rewriter":
        """One that only copies, and whose bindings are its own: for several copies of a block, side by side."""
        fork = Rewriter(self.builder)
        fork.mapping = dict(self.mapping)
        return fork

    def _constant_element(self, array: Operand, index: Index) -> Operand | None:
        source = self.builder.definitions.get(array) if isinstance(array, Value) else None
        if source is None or source.primitive is not memory.CONSTANT or index.constant is None:
            return None
        known = source.attributes["array"]
        return constant(known.data[index.constant], known.dtype) if 0 <= index.constant < known.data.size else None

    def _copy_parallel(self, op: Op, sizes: list[Index]) -> Operands:
        kept = [size for size in sizes if size != 1]
        if op.primitive is not arrays.BUILD and not kept and "threads" not in op.attributes:
            return self.inline(op.body, [ZERO] * len(sizes))
        if op.primitive is arrays.FORALL and any(size == 0 for size in sizes):
            return []
        scope = self.builder.open_domain(kept)
        indices = iter(scope.arguments)
        body = self.region(op.body, scope, [ZERO if size == 1 else next(indices) for size in sizes])
        return self.builder.emit(op.primitive, kept, [r.declared for r in op.results], [body], op.attributes)

    def _copy_if(self, op: Op, condition: Operand) -> Operands:
        if isinstance(condition, Const):
            return self.inline(op.regions[0 if condition.value else 1], [])
        scopes, arms = [], []
        for block, truth in zip(op.regions, (True, False), strict=True):
            scopes.append(self.builder.open_branch(condition, truth))
            arms.append(self.region(block, scopes[-1]))
        results = self.builder.emit(control.IF, [condition], [result.declared for result in op.results], arms)
        for scope, truth in zip(scopes, (True, False), strict=True):
            if scope.ended:
                self.builder.assume(condition, not truth)
        self.builder.scope.ended |= all(scope.ended for scope in scopes)
        pairs = zip(arms[0].yields, arms[1].yields, results, strict=True)
        return [then if then == otherwise else result for then, otherwise, result in pairs]

    def _copy_loop(self, op: Op, operands: list[Operand]) -> Operands:
        """A carried value that never changes is replaced by its initial value, and left for dead-code removal."""
        counted = op.primitive is control.FOR
        initial, params = operands[counted:], op.body.params[counted:]
        if counted and self.builder.facts.at_most(as_index(operands[0]), 0):
            return initial
        if (counted and operands[0] == 1) or (not counted and op.body.yields[0] == FALSE):
            return self.inline(op.body, [ZERO] * counted + initial)[1:]
        declared = [param.declared for param in params]
        scope = self.builder.open_for(as_index(operands[0]), declared) if counted else self.builder.open(declared)
        carried = zip(params, op.operands[counted:], op.body.yields[1:], strict=True)
        fixed = [next_ in (self.builder.current(param), param, first) for param, first, next_ in carried]

        def unless_fixed(values: Operands) -> list[Operand]:
            return [first if same else value for same, first, value in zip(fixed, initial, values, strict=True)]

        self.loop_depth += 1
        body = self.region(op.body, scope, [*scope.arguments[:counted], *unless_fixed(scope.arguments[counted:])])
        self.loop_depth -= 1
        return unless_fixed(self.builder.emit(op.primitive, operands, [r.declared for r in op.results], [body]))


def map_functions(
    module: Module, change: Callable[[Function], Function], only_with: Collection[Primitive] = ()
) -> Module:
    """`only_with` spares the functions that hold none of those primitives. If none changes, nor does the module."""
    wanted = (each for each in module.functions.values() if not only_with or not each.primitives.isdisjoint(only_with))
    changed = {each.name: new for each in wanted if (new := change(each)) is not each}
    return replace(module, functions={**module.functions, **changed}) if changed else module


def substituted(function: Function, changes: Mapping[Op, Op | None]) -> Function:
    """With some operations replaced by others that have the same results, or left out."""

    class Substituter(Rewriter):
        def visit(self, op: Op) -> Operands:
            new = changes.get(op, op)
            return [] if new is None else self.copy(new)

    return Substituter().function(function) if changes else function


def instantiate(builder: Builder, block: Block, arguments: Operands) -> list[Operand]:
    """A copy, in line, of a block whose outside values are visible where the builder stands."""
    return Rewriter(builder).inline(block, arguments)
