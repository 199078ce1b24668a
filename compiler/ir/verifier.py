"""Checks a module against the rules of the IR."""

from collections.abc import Iterable

from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Block, InvalidIR, Module, Op, Operand, values_of
from msc.compiler.ir.printer import print_op
from msc.compiler.ir.types import I64, plain
from msc.compiler.ir.values import Value


def verify(module: Module) -> None:
    """Raises InvalidIR, naming the function and the operation."""
    for name in module.roots:
        root = module.functions.get(name)
        if root is None or root.body.params or root.results:
            raise InvalidIR(f"{name} must be a function without parameters or results")
    for name, function in module.functions.items():
        try:
            _Verifier(module).block(function.body)
            if [item.type for item in function.body.yields] != list(map(plain, function.results)):
                raise InvalidIR("yields other types than it declares")
        except InvalidIR as fault:
            raise InvalidIR(f"in {name}: {fault}") from None


class _Verifier:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._visible: set[Value] = set()
        self._defined: set[Value] = set()

    def block(self, block: Block) -> None:
        self._define(block.params)
        for op in block.ops:
            for region in op.regions:
                self.block(region)
            try:
                self._use(op.operands)
                self._check(op)
                self._define(op.results)
            except (InvalidIR, LookupError, ValueError, TypeError) as fault:
                raise InvalidIR(f"{op.primitive.name}: {fault}\n  {print_op(op).splitlines()[0]}") from None
        self._use(block.yields)
        self._visible.difference_update(block.params, *(op.results for op in block.ops))

    def _check(self, op: Op) -> None:
        op.primitive.check(op)
        if "function" in op.attributes:
            callee = self._module.functions[op.attributes["function"]]
            if [item.type for item in op.operands] != [param.type for param in callee.body.params]:
                raise InvalidIR(f"the arguments don't match {callee.name}")
            if [result.type for result in op.results] != list(map(plain, callee.results)):
                raise InvalidIR(f"the results don't match {callee.name}")

    def _define(self, values: tuple[Value, ...]) -> None:
        if not self._defined.isdisjoint(values):
            raise InvalidIR("a value is defined twice")
        self._defined.update(values)
        self._visible.update(values)

    def _use(self, operands: Iterable[Operand]) -> None:
        for operand in operands:
            if (operand.type is I64) != isinstance(operand, Index):
                raise InvalidIR("an i64 operand must be an index")
            if isinstance(operand, Index) and any(value.type is not I64 for value in operand.values):
                raise InvalidIR("an index is made of i64 values")
            if not self._visible.issuperset(values_of([operand])):
                raise InvalidIR("a value is used where it is not defined")
