"""Emits ordinary functions: calls, exceptions, the heap, and the words of an entry.

A function takes the context and the depth of recursion that is left, and borrows its arguments. It returns a status,
which is 1 while an exception is pending, followed by its results, which the caller owns.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePath

from msc.compiler.codegen import blocks
from msc.compiler.codegen.code import I32, Code, Reg, Regs, Unit, mlir_type, register_type, struct_type
from msc.compiler.codegen.elements import load_elements, store_elements
from msc.compiler.codegen.fuel import Fuel
from msc.compiler.codegen.loops import Loops
from msc.compiler.codegen.ownership import Ownership
from msc.compiler.codegen.scalars import cast, scalar_function
from msc.compiler.ir.nodes import Block, Function, Module, Op, Operand
from msc.compiler.ir.types import BOOL, I64, DType, element_bytes, is_counted, plain
from msc.compiler.ir.values import Const, Global
from msc.compiler.primitives import arrays, control, memory, transfers
from msc.compiler.primitives.externs import EXTERN
from msc.compiler.primitives.rules import element_of


@dataclass(frozen=True)
class Linkage:
    """How the functions of a module refer to each other and to its arrays."""

    module: Module
    symbols: Mapping[str, str]
    globals: Mapping[Global, int]
    regions: Mapping[Operand, str]


def result_types(function: Function) -> list[DType | None]:
    return [I32, *(register_type(plain(result)) for result in function.results)]


def return_type(function: Function) -> str:
    return struct_type([mlir_type(each) for each in result_types(function)]) if function.results else "i32"


def _first_recursions(block: Block, module: Module) -> Iterator[Op]:
    """The calls of recursive functions that no other such call always precedes."""
    for op in block.ops:
        if op.primitive is control.CALL and module.functions[op.attributes["function"]].recursive:
            yield op
            return
        for region in op.regions:
            yield from _first_recursions(region, module)


class Host(Loops):
    def __init__(self, unit: Unit, function: Function, linkage: Linkage, is_frame: bool) -> None:
        """Unless it `is_frame`, this is a copy of the function that LLVM puts in line."""
        super().__init__(Code(unit, [None, I64, *(register_type(param.type) for param in function.body.params)]))
        self._function, self._linkage = function, linkage
        self.context, self._depth, *self._arguments = self.code.params
        self._failure = self.code.label()
        self._owners = Ownership(self.code, self.context, self._failure)
        self._parallel = Loops(self.code)  # inside a parallel region, counted values are only borrowed
        self._parallel.values, self._parallel.data = self.values, self.data
        self._parallel.regions = self.regions = linkage.regions
        self._parallel.fuel = self.fuel = self._fuel = Fuel(
            self.code, self._of_context(blocks.FUEL), "poll", self.context, self.check_status
        )
        self._paying_calls = set(_first_recursions(function.body, linkage.module)) if is_frame else set()

    def define(self, symbol: str, attributes: str = "") -> None:
        code, function, exit_ = self.code, self._function, self.code.label()
        results = [code.constant(0, I32), *self._run(function.body, self._arguments, owns_arguments=False)]
        code.jump(exit_, results)
        code.start(self._failure)
        code.jump(
            exit_, [code.constant(1, I32), *(code.value(f"llvm.mlir.poison : {r.type}", r.dtype) for r in results[1:])]
        )
        results = code.start(exit_, results)
        code.line(f"llvm.return {code.pack(results) if function.results else results[0]} : {return_type(function)}")
        code.define(symbol, return_type(function), attributes=attributes)

    def _of_context(self, offset: int) -> Reg:
        return self.code.offset(self.context, offset).into(f"context{offset}")

    def operand(self, operand: Operand) -> Reg:
        if isinstance(operand, Const) and operand.value is None:
            return self.code.load(self._of_context(blocks.NULL), None)
        return super().operand(operand)

    def run(self, block: Block, arguments: Regs) -> list[Reg]:
        return self._run(block, arguments, owns_arguments=True)

    def _run(self, block: Block, arguments: Regs, owns_arguments: bool) -> list[Reg]:
        self._owners.enter()
        self._owners.own(arguments if owns_arguments else ())
        yields = super().run(block, arguments)
        self._owners.leave(yields)
        return yields

    def repeat(self, count: Reg | None, initial: Regs, body: Callable[..., Regs], may_stop: bool) -> list[Reg]:
        return super().repeat(count, self.retained(initial), body, may_stop)

    def retained(self, regs: Regs) -> Regs:
        return self._owners.retain(regs)

    @contextmanager
    def holding(self, regs: Regs) -> Iterator[None]:
        self._owners.enter()
        self._owners.own(regs)
        yield
        self._owners.leave(regs)

    def emit(self, op: Op) -> Regs:
        if (borrowed := self._borrowed(op)) is not None:
            return [borrowed]
        results = self._parallel.emit(op) if op.primitive in arrays.PARALLEL else self._owned(op)
        self._owners.own(results)
        return results

    def _borrowed(self, op: Op) -> Reg | None:
        code = self.code
        match op.primitive:
            case memory.GLOBAL | memory.CONSTANT:
                table = code.load(self._of_context(blocks.GLOBALS), None)
                return code.load(code.offset(table, 8 * self._linkage.globals[op.attributes["array"]]), None)
            case memory.LOAD | memory.GET_FIELD if "borrowed" in op.attributes:
                return super().emit(op)[0]
            case memory.STATE:
                return code.load(self._of_context(blocks.STATE), None)
            case control.INPUT:
                word = code.load(self._of_context(blocks.INPUT), None)
                code.store(self._of_context(blocks.INPUT), code.offset(word, 8))
                return load_elements(code, word, register_type(op.result.type))
        return None

    def _owned(self, op: Op) -> Regs:
        code = self.code
        match op.primitive:
            case memory.LOAD | memory.GET_FIELD:
                return self._owners.retain(super().emit(op))
            case memory.REINTERPRET | memory.FREEZE:
                return self._owners.retain(self.operands(op.operands))
            case memory.ALLOC if "place" not in op.attributes:
                return [self._allocate_buffer(op)]
            case memory.NEW_RECORD:
                return [self._new_record(self.operands(op.operands))]
            case memory.STORE:
                self._overwrite(self.address(op), self.operand(op.operands[2]))
            case memory.SET_FIELD:
                self._overwrite(self.field(op), self.operand(op.operands[1]))
            case memory.SAME:
                return [code.value('llvm.icmp "eq" {}, {} : !llvm.ptr'.format(*self.operands(op.operands)), BOOL)]
            case memory.RELEASE:
                self._owners.release(self.operand(op.operands[0]))
            case control.CALL:
                return self._call(op)
            case control.IF if "rare" in op.attributes:
                with code.when(self.operand(op.operands[0]), is_rare=True):
                    self.run(op.regions[0], [])
            case control.CHECK:
                self._require(
                    self.operand(op.operands[0]), op.attributes["kind"], op.attributes["message"], op, op.operands[1:]
                )
            case control.RAISE:
                code.runtime("raise", [self.context, self.operand(op.operands[0])])
                self.unwind_unless(code.constant(False, BOOL))
            case control.TRY:
                return self._try(*op.regions)
            case control.OUTPUT:
                self._output(self.operand(op.operands[0]))
            case transfers.TO_DEVICE | transfers.TO_HOST:
                self._transfer(op, transfers.MODES.index(op.attributes["mode"]))
            case transfers.FETCH | transfers.SEND:
                self._transfer(op, element_bytes(element_of(op.operands[0])))
            case _ if op.primitive is EXTERN:
                return self._extern(op)
            case _:
                return super().emit(op)
        return []

    # Exceptions

    def unwind_unless(self, is_fine: Reg) -> None:
        self.code.fork(is_fine, after := self.code.label(), self._owners.unwinding(), is_likely=True)
        self.code.start(after)

    def check_status(self, status: str) -> None:
        self.unwind_unless(self.code.compare("eq", Reg(status, I32), self.code.constant(0, I32)))

    def _checked_block(self, name: str) -> Reg:
        self.unwind_unless(self.apply("invert", self.code.is_null(Reg(name, None))))
        return Reg(name, None)

    def _require(self, holds: Reg, kind: str, message: str, op: Op, numbers: Sequence[Operand] = ()) -> None:
        code, location, unwinding = self.code, op.location, self._owners.unwinding()
        place = f"{PurePath(location.file).name}:{location.line}" if location else ""
        with code.aside() as failed:
            values = code.stack(8 * len(numbers))
            for position, number in enumerate(self.operands(numbers)):
                code.store(code.offset(values, 8 * position), number)
            code.runtime("fail", [self.context, *map(code.string, (kind, place, message)), values])
            code.jump(unwinding)
        code.fork(holds, after := code.label(), failed, is_likely=True)
        code.start(after)

    def _try(self, body: Block, handler: Block) -> Regs:
        code, caught, merge = self.code, self.code.label(), self.code.label()
        with self._owners.handled_by(caught):
            code.jump(merge, results := self.run(body, []))
        code.start(caught)
        code.jump(merge, self.run(handler, [Reg(code.runtime("catch", [self.context], "!llvm.ptr"), None)]))
        return code.start(merge, results)

    # The heap

    def _allocate(self, size: Reg, pointers: Reg) -> Reg:
        return self._checked_block(self.code.runtime("alloc", [self.context, size, pointers], "!llvm.ptr"))

    def buffer_size(self, op: Op) -> Reg:
        """In bytes, or -1, which the runtime refuses, if that overflows."""
        code = self.code
        size, overflows = code.constant(element_bytes(element_of(op.result))), code.constant(False, BOOL)
        for extent in self.operands(op.operands):
            overflows = self.apply(
                "bitwise_or", overflows, scalar_function(code, "multiply_overflows", [size, extent], BOOL)
            )
            size = self.apply("multiply", size, extent)
        return code.select(overflows, code.constant(-1), size)

    def _allocate_buffer(self, op: Op) -> Reg:
        size, code = self.buffer_size(op), self.code
        return self._allocate(
            size,
            code.op("arith.shrsi", size, code.constant(3)) if is_counted(element_of(op.result)) else code.constant(0),
        )

    def _new_record(self, fields: Regs) -> Reg:
        code = self.code
        record = self._allocate(
            code.constant(8 * len(fields)), code.constant(sum(field.dtype is None for field in fields))
        )
        slots = blocks.data(code, record)
        for slot, field in enumerate(self._owners.retain(fields)):
            store_elements(code, code.offset(slots, 8 * slot), field)
        return record

    def _overwrite(self, address: Reg, value: Reg) -> None:
        old = self.code.load(address, None) if value.dtype is None else None
        store_elements(self.code, address, self._owners.retain([value])[0])
        if old is not None:
            blocks.release(self.code, self.context, old)

    # Calls

    def _call(self, op: Op) -> Regs:
        code, callee, depth = self.code, self._linkage.module.functions[op.attributes["function"]], self._depth
        if op in self._paying_calls:
            self._fuel.pay()
        if callee.recursive and "tail" not in op.attributes:
            depth = code.op("arith.subi", depth, code.constant(1))
            has_room = code.compare("sge", depth, code.constant(0))
            self._require(has_room, "RecursionError", "maximum recursion depth exceeded", op)
        arguments = [self.context, *([] if callee.kernel else [depth]), *self.operands(op.operands)]
        returned = code.call(self._linkage.symbols[callee.name], arguments, return_type(callee))
        status, *results = self.code.unpack(returned, result_types(callee)) if callee.results else [Reg(returned, I32)]
        self.check_status(status.name)
        return results

    def _extern(self, op: Op) -> Regs:
        given = (cast(self.code, reg, I32) if reg.dtype is BOOL else reg for reg in self.operands(op.operands))
        name, arguments = op.attributes["name"], [self.context, *given]
        if not op.results:
            self.check_status(self.code.runtime(name, arguments, "i32"))
            return []
        dtype = register_type(op.result.type)
        passed = I32 if dtype is BOOL else dtype
        result = self.code.runtime(name, arguments, mlir_type(passed))
        return [self._checked_block(result) if dtype is None else cast(self.code, Reg(result, passed), dtype)]

    def _transfer(self, op: Op, detail: int) -> None:
        arguments = [self.context, *self.operands(op.operands), self.code.constant(detail)]
        self.check_status(self.code.runtime(op.primitive.name, arguments, "i32"))

    def _output(self, value: Reg) -> None:
        if value.dtype is None:
            self.check_status(self.code.runtime("output_block", [self.context, value], "i32"))
            return
        bits = scalar_function(self.code, "bitcast", [value], DType(f"u{value.dtype.bits}"))
        self.check_status(self.code.runtime("output", [self.context, cast(self.code, bits, I64)], "i32"))
