"""Loads and stores array elements: one, a contiguous vector, or a scattered one, under a mask or not."""

from msc.compiler.codegen.code import Code, Reg, mlir_type
from msc.compiler.codegen.scalars import cast
from msc.compiler.ir.types import BOOL, U8, DType


def element_address(code: Code, data: Reg, position: Reg, dtype: DType | None) -> Reg:
    return code.offset(data, position, mlir_type(U8 if dtype is BOOL else dtype))


def load_elements(code: Code, address: Reg, dtype: DType | None, lanes: int = 1, mask: Reg | None = None) -> Reg:
    """`address` is that of the first element, or a vector with that of each."""
    if dtype is BOOL:
        return cast(code, load_elements(code, address, U8, lanes, mask), BOOL)
    if dtype is None or lanes == 1:
        return code.load(address, dtype)
    if dtype.is_complex and address.lanes == 1:
        both = load_elements(code, address, dtype.part, 2 * lanes, _doubled(code, mask))
        return code.pair(*(code.shuffle(both, both, range(start, 2 * lanes, 2)) for start in (0, 1)))
    if dtype.is_complex:
        return code.pair(*(load_elements(code, each, dtype.part, lanes, mask) for each in _parts(code, address, dtype)))
    if address.lanes == 1 and mask is None:
        return code.load(address, dtype, lanes)
    active, zeros = mask or code.constant(True, BOOL, lanes), code.constant(0, dtype, lanes)
    operation = f"llvm.intr.masked.{'load' if address.lanes == 1 else 'gather'} {address}, {active}, {zeros}"
    types = f"({address.type}, {active.type}, {zeros.type}) -> {zeros.type}"
    return code.value(f"{operation} {{alignment = {dtype.bytes} : i32}} : {types}", dtype, lanes)


def store_elements(code: Code, address: Reg, value: Reg, mask: Reg | None = None) -> None:
    dtype, lanes = value.dtype, value.lanes
    if dtype is BOOL:
        store_elements(code, address, cast(code, value, U8), mask)
    elif dtype is None or lanes == 1 or (address.lanes == 1 and mask is None and not dtype.is_complex):
        code.store(address, value)
    elif dtype.is_complex and address.lanes == 1:
        order = [lane + lanes * part for lane in range(lanes) for part in (0, 1)]
        store_elements(
            code, address, code.shuffle(code.part(value, 0), code.part(value, 1), order), _doubled(code, mask)
        )
    elif dtype.is_complex:
        for which, each in enumerate(_parts(code, address, dtype)):
            store_elements(code, each, code.part(value, which), mask)
    else:
        active = mask or code.constant(True, BOOL, lanes)
        operation = f"llvm.intr.masked.{'store' if address.lanes == 1 else 'scatter'} {value}, {address}, {active}"
        code.line(f"{operation} {{alignment = {dtype.bytes} : i32}} : {value.type}, {active.type} into {address.type}")


def store_first_elements(code: Code, address: Reg, value: Reg, count: Reg) -> None:
    """One by one from the stack, which on AMD's processors is several times faster than a masked store."""
    assert value.dtype is not None
    dtype, spilled = value.dtype, code.stack(value.lanes * value.dtype.bytes)
    store_elements(code, spilled, value)

    def copy(lane: Reg, _: object) -> None:
        element = load_elements(code, element_address(code, spilled, lane, dtype), dtype)
        store_elements(code, element_address(code, address, lane, dtype), element)

    code.count(code.constant(0), count, 1, [], copy)


def _doubled(code: Code, mask: Reg | None) -> Reg | None:
    return mask and code.shuffle(mask, mask, [lane // 2 for lane in range(2 * mask.lanes)])


def _parts(code: Code, addresses: Reg, dtype: DType) -> tuple[Reg, Reg]:
    step = f"llvm.getelementptr {addresses}[1] : ({addresses.type}) -> {addresses.type}, {mlir_type(dtype.part)}"
    return addresses, code.value(step, None, addresses.lanes)
