"""The tiles that suit a product. Where its sizes are not known, there are several, and the launch picks one."""

from dataclasses import replace

from msc.compiler.codegen.gpu.core_tiles import CoreTiling
from msc.compiler.codegen.gpu.fma_tiles import FmaTiling, fma_tiling
from msc.compiler.codegen.gpu.row_tiles import row_tiling
from msc.compiler.codegen.gpu.threads import BAND, BLOCK
from msc.compiler.codegen.gpu.tiles import QUAD, Factor, Tiling, element_type
from msc.compiler.ir.nodes import Op

FEW_ROWS = 2  # for which reading the right factor once for each beats tiles that are mostly empty
_LARGE = 1 << 30

_ON_FMA_UNITS = (
    fma_tiling(128, 64, 16, (8, 8), 1, min_blocks=256),
    fma_tiling(64, 32, 32, (8, 4), 2, min_blocks=256),
    fma_tiling(32, 32, 128, (8, 4), 8, min_blocks=120),
    fma_tiling(16, 32, 128, (4, 4), 16, min_blocks=90),
    fma_tiling(16, 16, 128, (4, 4), 16),
)
_ON_TENSOR_CORES = (
    CoreTiling(rows=128, columns=64, threads=128, down=2, pieces=4, min_blocks=128),
    CoreTiling(rows=64, columns=32, threads=128, down=2, pieces=8, min_blocks=96),
    CoreTiling(rows=16, columns=32, threads=128, down=1, pieces=8),
)


def _sizes(product: Op) -> list[int]:
    return [size.constant or _LARGE for size in product.sizes]


def _shallower(tiling: FmaTiling, product: Op) -> FmaTiling:
    """Without the teams that would have no terms. Numbers that take two registers come half as many at a time."""
    if element_type(product).bytes > 4:
        tiling = replace(tiling, depth=tiling.depth // 2)
    depth = _sizes(product)[3]
    while tiling.depth >= 2 * depth and tiling.slices > 1 and tiling.threads > 64:
        each = tiling.thread_rows, tiling.thread_columns
        tiling = fma_tiling(tiling.rows, tiling.columns, tiling.depth // 2, each, tiling.slices // 2, tiling.min_blocks)
    return tiling


def tilings(product: Op) -> list[Tiling]:
    """Largest first; none if the product is known to have few rows."""
    _, rows, columns, _ = _sizes(product)
    known = _ON_TENSOR_CORES if "cores" in product.attributes else [_shallower(each, product) for each in _ON_FMA_UNITS]
    fitting = (each for each in known if not each.min_blocks or (each.rows < 2 * rows and each.columns < 2 * columns))
    return list(fitting) if rows > FEW_ROWS else []


def few_rows_tiling(product: Op) -> Tiling | None:
    """None unless the product has few rows, or may well have."""
    batch, rows, columns, depth = _sizes(product)
    if rows > FEW_ROWS and (rows, batch) != (_LARGE, 1):
        return None
    if not Factor(product, 1).along_depth:
        return row_tiling(product, BLOCK, 32 if columns >= 4096 else 16)
    sharers = next((count for count in (4, 8, 16) if depth <= count * QUAD), 32)
    return row_tiling(product, BLOCK, BLOCK // sharers)


def band_tilings(product: Op) -> tuple[Tiling, Tiling]:
    """For a product that one block computes by itself: of one row, and of more."""
    columns = next((count for count in (32, 64) if _sizes(product)[2] <= count), 128)
    if "cores" in product.attributes:
        tiles: Tiling = CoreTiling(rows=16, columns=min(columns, 64), threads=BAND, down=1, pieces=8)
    else:
        tiles = fma_tiling(16, columns, 16 if columns == 128 else 32, (4, 4), BAND // columns)
    return row_tiling(product, BAND, columns), tiles
