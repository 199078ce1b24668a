"""The order of the passes, and the loop that runs and verifies them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from msc.compiler.diagnostics import CompilerFault
from msc.compiler.ir.nodes import InvalidIR, Module
from msc.compiler.ir.printer import print_module
from msc.compiler.ir.verifier import verify
from msc.passes.association import associate_products
from msc.passes.borders import fill_borders
from msc.passes.bufferization import bufferize
from msc.passes.complex_products import split_complex_products
from msc.passes.convolutions.channels import move_channels_last
from msc.passes.convolutions.spellings import unify_convolutions
from msc.passes.convolutions.winograd import use_winograd
from msc.passes.dead_code import remove_dead_code
from msc.passes.double_buffering import alternate_buffers
from msc.passes.expansion import expand_functions, expand_reductions
from msc.passes.flattening import flatten_branches
from msc.passes.folding import fold_constants
from msc.passes.fusion import fuse_producers
from msc.passes.gpu.attention import fuse_attention
from msc.passes.gpu.nests import reshape_nests
from msc.passes.gpu.placement import place_code
from msc.passes.gpu.products import schedule_gpu_products
from msc.passes.gpu.scalars import keep_scalars_on_device
from msc.passes.gpu.scans import scan_on_device
from msc.passes.gpu.scatters import scatter_on_device
from msc.passes.gpu.transfers import place_transfers
from msc.passes.gpu.widenings import fuse_widenings
from msc.passes.hoisting import hoist_invariants
from msc.passes.index_bounds import bound_indices
from msc.passes.inlining import inline_calls
from msc.passes.interchange import sink_loops
from msc.passes.jamming import jam_reductions
from msc.passes.layouts import transpose_matrices
from msc.passes.masks import remove_positions, scatter_in_parallel
from msc.passes.memory_planning import plan_memory
from msc.passes.narrowing import narrow_weights, round_parameters
from msc.passes.neighbours import merge_neighbours
from msc.passes.options import Options
from msc.passes.parallelizing import parallelize_loops
from msc.passes.promotion import promote_refs
from msc.passes.recycling import recycle_buffers
from msc.passes.regrouping import resolve_regroups
from msc.passes.row_fusion import fuse_rows
from msc.passes.scatters import privatize_scatters
from msc.passes.schedule.bands import sweep_in_bands
from msc.passes.schedule.collapsing import collapse_axes
from msc.passes.schedule.column_sums import stream_column_sums
from msc.passes.schedule.extremes import merge_searches
from msc.passes.schedule.outlining import outline_kernels
from msc.passes.schedule.products import schedule_products
from msc.passes.schedule.reductions import split_reductions
from msc.passes.schedule.registers import keep_in_registers
from msc.passes.schedule.row_blocks import block_rows
from msc.passes.schedule.shared_sums import share_passes
from msc.passes.schedule.small_factors import lay_out_small_factors
from msc.passes.schedule.tied_tables import tie_tables
from msc.passes.schedule.time_tiling import tile_time_loops
from msc.passes.schedule.transposing import transpose_tables
from msc.passes.schedule.vectors import choose_vectors
from msc.passes.sharding.expansion import expand_collectives
from msc.passes.sharding.partition import partition
from msc.passes.sharing import share_subexpressions
from msc.passes.shrinking import shrink_builds
from msc.passes.siblings import merge_siblings
from msc.passes.speculation import speculate_loops
from msc.passes.swapping import unroll_swaps
from msc.passes.tail_calls import loop_tail_calls
from msc.passes.tiny_arrays import carry_scalars
from msc.passes.transforms.resolution import erase_markers, resolve_transforms
from msc.passes.versioning import version_loops


@dataclass(frozen=True)
class Pass:
    name: str
    run: Callable[[Module, Options], Module]


def _plain(name: str, run: Callable[[Module], Module]) -> Pass:
    """A pass that no option changes."""
    return Pass(name, lambda module, _: run(module))


TRANSFORM = (
    _plain("transforms", resolve_transforms),
    Pass("narrow-weights", narrow_weights),
    _plain("erase-markers", erase_markers),
)

OPTIMIZE = (
    _plain("tail-calls", loop_tail_calls),
    _plain("inline", inline_calls),
    _plain("regroups", resolve_regroups),
    _plain("promote", promote_refs),
    _plain("share", share_subexpressions),
    Pass("gpu-widenings", fuse_widenings),
    Pass("partition", partition),
    _plain("fold", fold_constants),
    _plain("hoist", hoist_invariants),
    _plain("version-loops", version_loops),
    _plain("complex-products", split_complex_products),
    _plain("bound-indices", bound_indices),
    Pass("privatize", privatize_scatters),
    _plain("fuse", fuse_producers),
    _plain("shrink", shrink_builds),
    Pass("associate", associate_products),
    _plain("scatters", scatter_in_parallel),
    Pass("masks", remove_positions),
    Pass("round-parameters", round_parameters),
    _plain("merge-siblings", merge_siblings),
    Pass("jam", jam_reductions),
    _plain("speculate", speculate_loops),
    Pass("parallelize", parallelize_loops),
    Pass("convolutions", unify_convolutions),
    _plain("hoist-fused", hoist_invariants),
    _plain("sink-loops", sink_loops),
    _plain("alternate", alternate_buffers),
    Pass("unroll-swaps", unroll_swaps),
    Pass("layouts", transpose_matrices),
    _plain("carry-scalars", carry_scalars),
)

LOWER = (
    _plain("expand-collectives", expand_collectives),
    _plain("expand-reductions", expand_reductions),
    _plain("bufferize", bufferize),
    Pass("channels-last", move_channels_last),
    Pass("place", place_code),
    _plain("borders", fill_borders),
    _plain("gpu-nests", reshape_nests),
    _plain("fuse-rows", fuse_rows),
    Pass("column-sums", stream_column_sums),
    _plain("merge-neighbours", merge_neighbours),
    _plain("fuse-merged-rows", fuse_rows),
    Pass("bands", sweep_in_bands),
    Pass("tile-time", tile_time_loops),
    Pass("winograd", use_winograd),
    Pass("products", schedule_products),
    Pass("gpu-products", schedule_gpu_products),
    _plain("gpu-attention", fuse_attention),
    _plain("transpose-tables", transpose_tables),
    _plain("small-factors", lay_out_small_factors),
    _plain("tie-tables", tie_tables),
    _plain("pack-weights", fold_constants),
    Pass("block-rows", block_rows),
    _plain("collapse", collapse_axes),
    _plain("merge-collapsed", merge_neighbours),
    _plain("sink-merged", sink_loops),
    _plain("registers", keep_in_registers),
    _plain("merge-searches", merge_searches),
    _plain("share-sums", share_passes),
    Pass("gpu-scatters", scatter_on_device),
    Pass("gpu-scans", scan_on_device),
    _plain("gpu-scalars", keep_scalars_on_device),
    _plain("split-reductions", split_reductions),
    _plain("bufferize-packed", bufferize),
    _plain("recycle", recycle_buffers),
    Pass("vectorize", choose_vectors),
    _plain("outline", outline_kernels),
    _plain("expand-functions", expand_functions),
    _plain("flatten-branches", flatten_branches),
    Pass("transfers", place_transfers),
    _plain("plan-memory", plan_memory),
)


def run_passes(module: Module, passes: Sequence[Pass], options: Options, verifying: bool = True) -> Module:
    for each in passes:
        module = _run(each, module, options, verifying)
    return module


def _run(each: Pass, module: Module, options: Options, verifying: bool) -> Module:
    """A pass may leave dead code behind: it is removed here, and the result verified."""
    try:
        if (changed := each.run(module, options)) is not module:
            changed = remove_dead_code(changed)
            if verifying:
                verify(changed)
    except InvalidIR as fault:
        raise CompilerFault(each.name, f"made invalid IR: {fault}", print_module(module)) from fault
    return changed
