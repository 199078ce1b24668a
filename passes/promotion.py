"""Promotes refs to tensors wherever their contents are known, so that array code becomes pure dataflow."""

from collections.abc import Iterable
from dataclasses import replace

from msc.compiler.ir.index import Index, product, row_major
from msc.compiler.ir.nodes import Block, Effect, Module, Op, Operand
from msc.compiler.ir.scope import Scope
from msc.compiler.ir.types import DType, Ref, Tensor
from msc.compiler.ir.values import Value
from msc.compiler.primitives import arrays, collectives, memory
from msc.compiler.primitives.rules import element_of
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.rewriter import Operands, Rewriter, map_functions


def promote_refs(module: Module) -> Module:
    aliasing = Aliasing(module)
    return map_functions(module, lambda function: _Promoter(aliasing).function(function))


class _Promoter(Rewriter):
    """Walks forwards with the tensor that each ref holds, and loads from that instead.

    A fresh ref that has only been loaded from is `private`: overwriting all of it (`x += y`) just makes a new one.
    """

    def __init__(self, aliasing: Aliasing) -> None:
        super().__init__()
        self._aliasing = aliasing
        self._frozen: dict[Operand, Operand] = {}
        self._contents: dict[Operand, Operand] = {}
        self._private: dict[Operand, Scope] = {}
        self._reinterpreted: dict[Operand, Operand] = {}

    def bind(self, old: Iterable[Value], new: Iterable[Operand]) -> None:
        values = list(old)
        super().bind(values, new)
        for value in values:
            is_numeric = isinstance(value.type, Ref) and isinstance(value.type.element, DType)
            if is_numeric and not self._aliasing.is_written(value):
                self._frozen[value] = self._freeze(self.mapping[value])

    def _freeze(self, ref: Operand) -> Operand:
        source = self.builder.definitions.get(ref) if isinstance(ref, Value) else None
        if source is not None and source.primitive is memory.THAW:
            return source.operands[0]
        if source is not None and source.primitive is memory.GLOBAL and not source.attributes["array"].parameter:
            return self.at_top(lambda: self.builder.constant_tensor(source.attributes["array"]))
        assert isinstance(ref.type, Ref) and isinstance(ref.type.element, DType)
        return self.builder.emit(memory.FREEZE, [ref], [Tensor(ref.type.element)])[0]

    def region(self, block: Block, scope: Scope, arguments: Operands | None = None) -> Block:
        outside = dict(self._contents) if block.effects & (Effect.WRITE | Effect.ALLOCATE) else self._contents
        made = super().region(block, scope, arguments)
        self._contents = outside
        return made

    def inline(self, block: Block, arguments: Operands) -> list[Operand]:
        yields = super().inline(block, arguments)
        self._publish(block.yields)
        return yields

    def _publish(self, operands: Iterable[Operand]) -> None:
        for operand in operands:
            self._private.pop(operand, None)

    def visit(self, op: Op) -> Operands:
        if op.primitive is memory.LOAD and (part := self._complex_part(op)) is not None:
            return [part]
        if op.primitive is memory.LOAD and (number := self._viewed_number(op)) is not None:
            return [number]
        if op.primitive is memory.FREEZE and op.operands[0] in self._frozen:
            return [self._frozen[op.operands[0]]]
        if op.primitive is memory.REINTERPRET:
            self._reinterpreted[op.result] = op.operands[0]
        if op.primitive in (memory.LOAD, memory.LENGTH, collectives.SPLIT):
            tensor = self._frozen.get(op.operands[0]) or self._contents.get(op.operands[0])
            if tensor is not None:
                return self.copy(replace(op, operands=(tensor, *op.operands[1:])))
        if (store := self._overwrite(op)) is not None:
            return self._visit_overwrite(op, store)
        if op.effects & Effect.WRITE:
            self._forget(op)
        self._publish(op.operands)
        results = self.copy(op)
        if op.primitive in (memory.THAW, memory.ALLOC):
            self._private[op.result] = self.builder.scope
        if op.primitive is memory.THAW:
            self._contents[op.result] = self.operand(op.operands[0])
        return results

    def _complex_part(self, load: Op) -> Operand | None:
        """`z.real[i]` as part of `z[i]`, so that all accesses to a complex array are seen to be alike."""
        source = self._reinterpreted.get(load.operands[0])
        if source is None or not isinstance(dtype := element_of(source), DType) or not dtype.is_complex:
            return None
        which = load.index(1).constant_term % 2
        position, rest = (load.index(1) - which).divide(Index.of(2))
        if rest != 0 or load.result.type is not dtype.part:
            return None
        (number,) = self.visit(Op(memory.LOAD, (source, position), (Value(dtype),)))
        return self.builder.apply("imag" if which else "real", number)

    def _viewed_number(self, load: Op) -> Operand | None:
        """`x.view(T)[i]` as the bits of `x[i]`, so that what makes `x` can be fused, as the widening of bfloat16 is."""
        source, wanted = self._reinterpreted.get(load.operands[0]), load.result.type
        if source is None or source not in self._frozen or not isinstance(own := element_of(source), DType):
            return None
        if not isinstance(wanted, DType) or own.bytes != wanted.bytes or not {own.kind, wanted.kind} <= set("iuf"):
            return None
        return self.builder.bitcast(self.visit(Op(memory.LOAD, (source, load.index(1)), (Value(own),)))[0], wanted)

    def _forget(self, op: Op) -> None:
        self._contents = {ref: held for ref, held in self._contents.items() if not self._aliasing.may_write(op, ref)}

    def _overwrite(self, op: Op) -> Op | None:
        """The store of a forall that does nothing but fill a whole private ref."""
        if op.primitive is not arrays.FORALL or not op.body.ops:
            return None
        *rest, store = op.body.ops
        if store.primitive is not memory.STORE or any(inner.effects & ~Effect.READ for inner in rest):
            return None
        ref = store.operands[0]
        if self._private.get(ref) is not self.builder.scope or not isinstance(store.operands[2].type, DType):
            return None
        fills = self.builder.known_length(self.operand(ref)) == self.index(product(op.sizes))
        return store if fills and self.index(store.index(1) - row_major(op.body.params, op.sizes)) == 0 else None

    def _visit_overwrite(self, op: Op, store: Op) -> Operands:
        ref, element = store.operands[0], store.operands[2]
        assert isinstance(ref, Value) and isinstance(element.type, DType)
        body = Block(op.body.params, op.body.ops[:-1], (element,))
        (tensor,) = self.copy(Op(arrays.BUILD, op.operands, (Value(Tensor(element.type)),), (body,)))
        self._contents[ref], self.mapping[ref] = tensor, self.builder.thaw(tensor)
        return []
