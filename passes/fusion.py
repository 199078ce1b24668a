"""Fuses producers into their consumers: a load from a tensor becomes the computation of that element."""

from collections import Counter
from dataclasses import dataclass

from msc.compiler.ir.index import Atom, Form, Index, product
from msc.compiler.ir.nodes import Block, Effect, Function, Module, Op, Operand
from msc.compiler.ir.scope import Scope
from msc.compiler.ir.types import Ref, Tensor
from msc.compiler.ir.values import Value
from msc.compiler.primitives import arrays, control, memory
from msc.passes.analysis import cost
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.analysis.contraction import find_contraction
from msc.passes.analysis.dependence import conflicts
from msc.passes.analysis.positions import coordinates, moves_as_one, repeats, unravel
from msc.passes.analysis.survey import Access, accesses, ranges, survey
from msc.passes.dead_code import remove_dead_code
from msc.passes.load_copies import LoadCopier
from msc.passes.rewriter import Operands, Rewriter, instantiate, map_functions

_ROUNDS = 8
# The operations in a producer that is still fused further, by round. A long chain is first fused in pieces, since
# each link copies all before it.
_MAX_BODIES = (32, 128, 400)
_CHEAP = 5  # a cost that may be paid once for each of a few uses
_CHEAP_ON_THREADS = 40  # on scalars, it costs about as much as a round trip to shared memory
_FEW_USES = 3
_LONG = 32
_NEAR = 8  # the builds that a reduction may move past, keeping the larger arrays that it reads alive


def fuse_producers(module: Module) -> Module:
    """Each round can leave a producer with one consumer where it had several, and so enable the next."""
    for round_ in range(_ROUNDS):
        swept = remove_dead_code(module) if round_ else module
        fuser = _Fuser(Aliasing(swept), _MAX_BODIES[min(round_, len(_MAX_BODIES) - 1)])
        module = map_functions(swept, fuser.function, [arrays.BUILD])
        if not fuser.has_fused and not fuser.has_waited:
            break
    return module


@dataclass(frozen=True)
class _Producer:
    """A build as emitted, and the original operations whose reads it now makes."""

    made: Op
    readers: tuple[Op, ...]
    depth: int
    number: int


class _Fuser(Rewriter):
    """Every build is emitted, with its own producers fused in. One that ends up unused is dead code."""

    def __init__(self, aliasing: Aliasing, max_body: int) -> None:
        super().__init__()
        self.has_fused = self.has_waited = False
        self._max_body = max_body
        self._aliasing = aliasing
        self._producers: dict[Operand, _Producer] = {}
        self._uses: Counter[Operand] = Counter()
        self._around: list[tuple[Op, Scope]] = []
        self._open: list[Op] = []
        self._fused_readers: list[Op] = []
        self._has_product: set[Scope] = set()
        self._builds = 0

    def function(self, function: Function) -> Function:
        self._producers = {}
        operands = (operand for op in function.body.walk() for operand in op.operands)
        self._uses = Counter(operand for operand in operands if isinstance(operand.type, Tensor))
        return super().function(function)

    def region(self, block: Block, scope: Scope, arguments: Operands | None = None) -> Block:
        self._around.append((self._open[-1], scope))
        made = super().region(block, scope, arguments)
        self._around.pop()
        return made

    def visit(self, op: Op) -> Operands:
        if op.primitive is memory.LOAD and (fused := self._fuse(op)) is not None:
            return fused
        if op.primitive is arrays.FORALL and self._emit_in_place(op):
            return []
        if op.primitive is not control.IF:  # an arm's own operations forget as they come
            self._forget(op)
        first = len(self._fused_readers)
        results = self._copy_open(op)
        if op.primitive is arrays.BUILD:
            made = self.builder.scope.ops[-1]
            readers = [op, *self._fused_readers[first:]] if made.effects & Effect.READ else []
            self._builds += 1
            self._producers[op.result] = _Producer(made, tuple(dict.fromkeys(readers)), len(self._around), self._builds)
        return results

    def _copy_open(self, op: Op) -> Operands:
        self._open.append(op)
        results = self.copy(op)
        self._open.pop()
        return results

    def _is_disturbed(self, producer: _Producer, op: Op) -> bool:
        return any(self._aliasing.may_disturb(op, reader) for reader in producer.readers)

    def _forget(self, op: Op) -> None:
        if op.effects & Effect.WRITE:
            self._producers = {key: each for key, each in self._producers.items() if not self._is_disturbed(each, op)}

    def _emit_in_place(self, loop: Op) -> bool:
        """Fuses into a loop that writes what its producers read, if each point reads only what no other writes."""
        writers = [op for op in loop.body.ops if op.effects & Effect.WRITE]
        if [op.primitive for op in writers] != [memory.STORE] or writers[0] is not loop.body.ops[-1]:
            return False
        if not any(self._is_disturbed(self._producers[used], loop) for used in loop.uses if used in self._producers):
            return False
        before, had_fused = dict(self._producers), self.has_fused
        with self.builder.inside(trial := self.builder.open()):
            self._copy_open(loop)
        if len(trial.ops) == 1 and (fused := trial.ops[0]).primitive is arrays.FORALL:
            hazards = self._hazards(fused)
            if all(_is_small(read, fused) for read in hazards):
                axes = {read.op: [axis for axis in ranges(fused) if axis[0] in read.op.uses] for read in hazards}
                LoadCopier(self.builder).with_copies(fused, axes)
                return True
        self._producers, self.has_fused = before, had_fused
        return False

    def _hazards(self, loop: Op) -> list[Access]:
        """The reads of what another point may write."""
        if not (among := list(accesses(loop))) or not among[-1].writes:
            return []
        *reads, write = among
        originals: dict[Operand, Value] = {new: old for old, new in self.mapping.items() if isinstance(new.type, Ref)}
        facts = survey(Block((), (loop,), ()), self.builder.facts)

        def may_overlap(a: Operand, b: Operand) -> bool:
            return a not in originals or b not in originals or self._aliasing.may_overlap(originals[a], originals[b])

        others = (read for read in reads if read.op.effects and (read.array, read.index) != (write.array, write.index))
        return [read for read in others if conflicts(loop, write, read, facts, may_overlap)]

    def _fuse(self, load: Op) -> Operands | None:
        producer = self._producers.get(load.operands[0])
        if producer is None:
            return None
        if (size := cost.size(producer.made.body)) > self._max_body:
            self.has_waited |= size <= _MAX_BODIES[-1]
            return None
        position = self.index(load.index(1))
        if "virtual" in producer.made.attributes:
            self.has_fused = True
            return instantiate(
                self.builder, producer.made.body, unravel(position, producer.made.sizes, self.builder.facts)
            )
        if not self._pays(producer, self._uses[load.operands[0]], position):
            return None
        indices = self._indices(producer.made, position)
        if indices is None:
            return None
        if find_contraction(producer.made) is not None:
            self._has_product.add(self.builder.scope)
        self.has_fused = True
        self._fused_readers += producer.readers
        return instantiate(self.builder, producer.made.body, indices)

    def _indices(self, build: Op, position: Index) -> list[Index] | None:
        """The element's indices, unless they take divisions that the body would keep."""
        if (found := coordinates(position, build.sizes, self.builder.facts)) is not None:
            return found
        found, params = unravel(position, build.sizes, self.builder.facts), build.body.params
        for axis in range(1, len(found)):
            new = (
                set(found[axis].factors)
                - set(position.factors)
                - set(found[axis + 1].factors if axis + 1 < len(found) else ())
            )
            divides = any(isinstance(factor, Atom) and factor.form is Form.DIV for factor in new)
            if divides and not moves_as_one(build.body, params[axis - 1], (params[axis], build.sizes[axis])):
                return None
        return found

    def _pays(self, producer: _Producer, uses: int, position: Index) -> bool:
        body, around = producer.made.body, self._around[producer.depth :]
        loads = sum(op.primitive is memory.LOAD for op in body.walk())
        weight = cost.weight(body)
        if weight == loads <= 1 or (loads == 0 and weight <= _CHEAP):  # a copy, or a pattern such as a mask
            return True
        loops = [index for op, scope in around for index in _loop_indices(op, scope)]
        if any(op.primitive is control.WHILE for op, _ in around) or repeats(position, loops):
            return False
        if any(op.primitive is control.FOR for op, _ in around):  # there it would run on scalars
            is_threaded = around[0][0].primitive is arrays.FORALL
            if weight > (_CHEAP_ON_THREADS if is_threaded else _CHEAP):
                return False
        if find_contraction(producer.made) is not None:
            return uses == 1 and self._takes_epilogue(around, position)
        if any(find_contraction(op) is not None for op, _ in around[:-1]):
            return False
        if self._builds - producer.number > _NEAR and any(map(_is_long_reduction, body.ops)):
            return False
        return uses == 1 or (uses <= _FEW_USES and weight <= _CHEAP and loads <= 2)

    def _takes_epilogue(self, around: list[tuple[Op, Scope]], position: Index) -> bool:
        """A product stays a product only directly inside a parallel map that has no other, at an affine position."""
        if len(around) != 1 or around[0][0].primitive not in (arrays.BUILD, arrays.FORALL):
            return False
        consumer, scope = around[0]
        is_affine = all(position.stride(index) is not None for index in scope.params)
        return is_affine and scope not in self._has_product and find_contraction(consumer) is None


def _is_long_reduction(op: Op) -> bool:
    return op.primitive is arrays.REDUCE and (product(op.sizes).constant or _LONG) >= _LONG


def _is_small(read: Access, loop: Op) -> bool:
    """Whether a read is of a row, a column or one element, broadcast over the rest of the domain."""
    own = read.op.uses - loop.uses
    return len(read.around) == 1 and own < set(loop.body.params)


def _loop_indices(op: Op, scope: Scope) -> tuple[Value, ...]:
    return scope.params if op.primitive in arrays.PARALLEL else scope.params[:1] if op.primitive is control.FOR else ()
