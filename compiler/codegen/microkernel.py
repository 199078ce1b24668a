"""The innermost code of a matrix product: rows of the left factor times one packed panel of the right."""

import functools

from msc.compiler.codegen.code import Code, Reg, Regs, Unit, mlir_type
from msc.compiler.ir.types import BOOL, I64, DType
from msc.passes.machine import Machine

_UNROLL = 4
_PREFETCHES = 2  # in each unrolled round


def strip_function(unit: Unit, machine: Machine, dtype: DType) -> str:
    """Defines strip(left, row_stride, panel, depth, rows, sums), which sets `rows` rows of one panel's width.

    The depth goes in chunks of which the panel's part stays in the first-level cache while all rows pass.
    That also adds long sums in blocks. Meanwhile the tiles share the fetching of the next chunk.
    """
    symbol = f"strip.{dtype}"
    if symbol in unit.items:
        return symbol
    code, height = Code(unit, [None, I64, None, I64, I64, None]), machine.tile[0]
    left, row_stride, panel, depth, rows, sums = code.params
    row_bytes, element = machine.tile[1] * machine.vector_bytes, mlir_type(dtype)
    chunk = 3 * machine.l1_bytes // 4 // row_bytes
    add, sub, mul = (functools.partial(code.op, f"arith.{name}i") for name in ("add", "sub", "mul"))
    number = code.constant
    tiles = code.op("arith.divui", add(rows, number(height - 1)), number(height))
    # Bytes between one prefetch and the next, so that all tiles together cover a chunk.
    pace = code.op(
        "arith.minui", code.op("arith.ceildivui", number(row_bytes * _UNROLL // _PREFETCHES), tiles), number(64)
    )

    def run_chunk(first: Reg, _: Regs) -> None:
        steps = code.op("arith.minsi", sub(depth, first), number(chunk))
        part = code.offset(panel, mul(first, number(row_bytes)))
        is_first = code.compare("eq", first, number(0))
        share = mul(mul(code.op("arith.divui", steps, number(_UNROLL)), number(_PREFETCHES)), pace)

        def run_tile(state: Regs) -> tuple[None, Regs]:
            row, ahead = state
            count = _tile_height(code, sub(rows, row), height)
            source = code.offset(left, add(mul(row, row_stride), first), element)
            arguments = [
                source,
                row_stride,
                part,
                steps,
                code.offset(sums, mul(row, number(row_bytes))),
                is_first,
                ahead,
                pace,
            ]
            for each in range(height, 0, -1):
                with code.when(code.compare("eq", count, number(each))):
                    code.call(_tile_function(unit, machine, dtype, each), arguments)
            return None, [add(row, count), code.offset(ahead, share)]

        following = code.offset(part, mul(steps, number(row_bytes)))
        code.loop([number(0), following], lambda state: code.compare("slt", state[0], rows), run_tile)

    code.count(number(0), code.op("arith.maxsi", depth, number(1)), chunk, [], run_chunk)
    code.leave()
    code.define(symbol, attributes="no_inline")
    return symbol


def _tile_height(code: Code, rows: Reg, height: int) -> Reg:
    """The last two tiles share their rows evenly: a low tile has too few sums in flight to keep the FMA units busy."""
    half = code.op("arith.shrui", code.op("arith.addi", rows, code.constant(1)), code.constant(1))
    shared = code.op("arith.minsi", half, code.constant(height))
    return code.select(code.compare("sle", rows, code.constant(height)), rows, shared)


def _tile_function(unit: Unit, machine: Machine, dtype: DType, height: int) -> str:
    """A tile of sums that stays in registers."""
    symbol = f"tile.{dtype}.{height}"
    if symbol in unit.items:
        return symbol
    code, element = Code(unit, [None, I64, None, I64, None, BOOL, None, I64]), mlir_type(dtype)
    left, row_stride, panel, depth, sums, is_first, ahead, pace = code.params
    vectors, lanes = machine.tile[1], machine.vector_bytes // dtype.bytes
    rows = [code.offset(left, code.op("arith.muli", row_stride, code.constant(row)), element) for row in range(height)]

    def step(k: Reg, shift: int, totals: Regs) -> list[Reg]:
        at = code.offset(panel, code.op("arith.muli", k, code.constant(vectors * lanes)), element)
        right = [
            code.load(code.offset(at, (shift * vectors + n) * lanes, element), dtype, lanes) for n in range(vectors)
        ]
        following: list[Reg] = []
        for row in rows:
            factor = code.widen(code.load(code.offset(code.offset(row, k, element), shift, element), dtype), lanes)
            following += [
                code.intrinsic("fma", factor, each, totals[len(following) + n]) for n, each in enumerate(right)
            ]
        return following

    def unrolled(k: Reg, state: Regs) -> Regs:
        fetched, *totals = state
        for shift in range(_UNROLL):
            if shift % (_UNROLL // _PREFETCHES) == 0:
                code.prefetch(fetched)
                fetched = code.offset(fetched, pace)
            totals = step(k, shift, totals)
        return [fetched, *totals]

    whole = code.op("arith.andi", depth, code.constant(-_UNROLL))
    zeros = [code.constant(0, dtype, lanes)] * (height * vectors)
    totals = code.count(code.constant(0), whole, _UNROLL, [ahead, *zeros], unrolled)[1:]
    totals = code.count(whole, depth, 1, totals, lambda k, so_far: step(k, 0, so_far))
    places = [code.offset(sums, n * lanes, element) for n in range(len(totals))]
    added = code.branch(
        is_first,
        lambda: totals,
        lambda: [code.op("arith.addf", code.load(place, dtype, lanes), total) for place, total in zip(places, totals)],
    )
    for place, total in zip(places, added, strict=True):
        code.store(place, total)
    code.leave()
    code.define(symbol, attributes="no_inline")
    return symbol
