"""Transposes a matrix for the length of a loop nest that goes through it many times, and only ever down its columns."""

from dataclasses import dataclass

from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Effect, Function, Module, Op, Operand
from msc.compiler.ir.types import DType
from msc.compiler.primitives import arrays, control
from msc.compiler.primitives.rules import element_of
from msc.passes.analysis.aliasing import Aliasing
from msc.passes.analysis.contraction import find_contraction
from msc.passes.analysis.positions import split_at
from msc.passes.analysis.survey import Access, Survey, accesses, survey
from msc.passes.options import Options
from msc.passes.rewriter import Operands, Rewriter, map_functions

_MIN_DEPTH = 3  # loops around an access, for it to reach each element many times


@dataclass(frozen=True)
class _Matrix:
    array: Operand
    rows: Index
    columns: Index
    places: dict[Op, tuple[Index, Index]]  # the row and column of each access


def transpose_matrices(module: Module, options: Options) -> Module:
    if options.machine.gpu:
        return module
    aliasing = Aliasing(module)

    def change(function: Function) -> Function:
        nests = [op for op in function.body.walk() if _is_candidate(op)]
        facts = survey(function.body) if nests else {}
        matrices = {nest: found for nest in nests if (found := _matrices(nest, facts, aliasing))}
        return _Transposer(matrices).function(function) if matrices else function

    return map_functions(module, change, [control.FOR])


def _is_candidate(nest: Op) -> bool:
    if nest.primitive is not control.FOR or nest.effects & (Effect.RAISE | Effect.IO) or nest.index(0).constant:
        return False
    products = (found for op in nest.walk() if (found := find_contraction(op)) is not None)
    has_product = any(found.left.indices and found.right.indices for found in products)
    return any(map(_sweeps_columns, accesses(nest))) and not has_product


def _sweeps_columns(access: Access) -> bool:
    """Whether it is a store deep in a nest, which jumps with the innermost loop and is contiguous along another."""
    if not access.writes or len(access.ranges) < _MIN_DEPTH or access.around[-1][0].primitive is not arrays.FORALL:
        return False
    own = [access.index.stride(index) for index in access.around[-1][0].body.params]
    is_jump = all(stride is not None and stride.constant is None for stride in own)
    return is_jump and any(access.index.stride(index) == 1 for index, _ in access.ranges)


def _matrices(nest: Op, facts: Survey, aliasing: Aliasing) -> list[_Matrix]:
    sweeps = {each.array: each for each in accesses(nest) if _sweeps_columns(each) and each.array in nest.uses}
    return [matrix for sweep in sweeps.values() if (matrix := _matrix(nest, sweep, facts, aliasing)) is not None]


def _matrix(nest: Op, sweep: Access, facts: Survey, aliasing: Aliasing) -> _Matrix | None:
    """The columns must be swept whole, so that the copy is of what the nest uses."""
    array, (index, count) = sweep.array, sweep.ranges[-1]
    columns, rows = sweep.index.stride(index), count
    if columns is None or not (columns + count).values <= nest.uses or not isinstance(element_of(array), DType):
        return None
    if not aliasing.is_only_accessed(array, nest):
        return None
    places = {}
    for access in (each for each in accesses(nest) if each.array is array):
        place = split_at(access.index, columns, facts[access.op])
        if place is None or not facts[access.op].within(place[0], rows):
            return None
        if len(access.ranges) >= _MIN_DEPTH and access.ranges[-1][0] in place[1].values:
            return None
        places[access.op] = place
    return _Matrix(array, rows, columns, places)


class _Transposer(Rewriter):
    def __init__(self, matrices: dict[Op, list[_Matrix]]) -> None:
        super().__init__()
        self._matrices = matrices
        self._moved: dict[Op, tuple[Operand, Index]] = {}

    def visit(self, op: Op) -> Operands:
        if op in self._moved:
            copy, position = self._moved[op]
            operands = [copy, self.index(position), *self.operands(op.operands[2:])]
            return self.builder.emit(op.primitive, operands, [result.declared for result in op.results])
        if op not in self._matrices or self._moved or self.loop_depth or self.builder.facts.in_parallel_region:
            return self.copy(op)
        copies = [(matrix, self._copy_in(matrix)) for matrix in self._matrices[op]]
        for matrix, copy in copies:
            self._moved |= {each: (copy, column * matrix.rows + row) for each, (row, column) in matrix.places.items()}
        results = self.copy(op)
        self._moved = {}
        for matrix, copy in copies:
            self._move(matrix, copy, is_back=True)
        return results

    def _copy_in(self, matrix: _Matrix) -> Operand:
        dtype = element_of(matrix.array)
        assert isinstance(dtype, DType)
        copy = self.builder.alloc(dtype, [self.index(matrix.columns), self.index(matrix.rows)])
        self._move(matrix, copy, is_back=False)
        return copy

    def _move(self, matrix: _Matrix, copy: Operand, is_back: bool) -> None:
        builder, array = self.builder, self.operand(matrix.array)
        rows, columns = self.index(matrix.rows), self.index(matrix.columns)

        def element(row: Index, column: Index) -> None:
            ends = [(array, row * columns + column), (copy, column * rows + row)]
            source, target = ends[::-1] if is_back else ends
            is_there = builder.apply("less", ends[0][1], builder.length(array))  # a view may end within its last row
            builder.when(is_there, lambda: builder.store(*target, builder.load(*source)))

        builder.forall([rows, columns], element)
