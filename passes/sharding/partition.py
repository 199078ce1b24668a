"""The pass: finds the grid of ranks, plans each function's layouts, and writes what each rank runs."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from msc.compiler.builder import Builder, as_index
from msc.compiler.diagnostics import Diagnostic, ModelError
from msc.compiler.ir import forms
from msc.compiler.ir.index import Index
from msc.compiler.ir.nodes import Function, Module, Op
from msc.compiler.ir.values import FALSE, TRUE, Global, Value
from msc.compiler.primitives import arrays, memory
from msc.compiler.primitives.collectives import FROM_PART, MARKS, UNSPLIT, WHOLE_SIZE
from msc.compiler.primitives.externs import JOIN_RANKS, OWN_RANK
from msc.passes.analysis.call_graph import call_graph, reachable
from msc.passes.dead_code import remove_dead_code
from msc.passes.fusion import fuse_producers
from msc.passes.inlining import inline_calls
from msc.passes.options import Options
from msc.passes.parallelizing import parallelize_loops
from msc.passes.promotion import promote_refs
from msc.passes.rewriter import Operands
from msc.passes.sharding.arguments import copy_arguments
from msc.passes.sharding.callbacks import is_of_callback
from msc.passes.sharding.emission import RankWriter
from msc.passes.sharding.layouts import Axis, Layout
from msc.passes.sharding.marks import Mesh, disown_marks, erase_marks, pin_marks, requests_in
from msc.passes.sharding.mesh import all_apart, ranks_in, smallest_mesh
from msc.passes.sharding.plans import Plan
from msc.passes.sharding.propagation import plan_layouts
from msc.passes.sharding.reports import rank_name
from msc.passes.sharding.scatters import free_scatters

MAX_RANKS = 4096


def partition(module: Module, options: Options) -> Module:
    """Fusion comes first, so that a stencil is one nest, and an index array such as `arange(n)` is seen through."""
    if not (requests := requests_in(module)):
        return erase_marks(module)
    place = next(iter(requests))[0].location
    if options.machine.gpu:
        raise ModelError(Diagnostic("`msc.shard` splits work between CPUs, so it can't be built for a GPU", place))
    given = remove_dead_code(promote_refs(inline_calls(module, everything=True)))
    module = remove_dead_code(fuse_producers(remove_dead_code(pin_marks(copy_arguments(given)))))
    module = free_scatters(parallelize_loops(module, options, only=_makes_no_array))
    shared = [function for function in module.functions.values() if _involves_ranks(function)]
    trial = all_apart(requests_in(module))
    mesh = smallest_mesh(trial, (each for function in shared for each in plan_layouts(function, trial).meetings))
    if (ranks := ranks_in(mesh)) == 1:
        return disown_marks(given)
    if ranks > MAX_RANKS:
        raise ModelError(Diagnostic(f"these strategies need {ranks} ranks, and the most is {MAX_RANKS}", place))
    functions, graph, globals_ = dict(module.functions), call_graph(module), _split_globals(module, mesh)
    shared = [each for each in functions.values() if _involves_ranks(each) or globals_.keys() & _globals_in(each)]
    for function in shared:
        plan = plan_layouts(function, mesh, globals_)
        functions.update((each.name, each) for each in _versions(function, plan, ranks))
    for name in module.entries:
        if reached := [each for each in shared if each.name in reachable(graph, [name])]:
            functions[name] = _joining(functions[name], ranks, any(FROM_PART in each.primitives for each in reached))
    return replace(module, functions=functions)


def _makes_no_array(loop: Op) -> bool:
    """Any other stays in order, so that the ranks can communicate between its statements."""
    return all(op.primitive not in (arrays.BUILD, memory.ALLOC) for op in loop.walk())


def _involves_ranks(function: Function) -> bool:
    return not function.primitives.isdisjoint([*MARKS, WHOLE_SIZE]) or any(map(is_of_callback, function.body.walk()))


def _globals_in(function: Function) -> dict[Global, Value]:
    return {op.attributes["array"]: op.result for op in function.body.walk() if op.primitive is memory.GLOBAL}


def _split_globals(module: Module, mesh: Mesh) -> dict[Global, Layout]:
    """A global lasts from call to call, so it is split only if every function can use it like that."""
    found: dict[Global, Layout] = {}
    whole: set[Global] = set()
    for function in module.functions.values():
        if own := _globals_in(function):
            plan = plan_layouts(function, mesh)
            found = {array: plan.held[ref] for array, ref in own.items() if ref in plan.held} | found
            whole.update(own if function.name == module.initializer else plan.whole_globals)
    return {array: layout for array, layout in found.items() if array not in whole}


def _versions(function: Function, plan: Plan, ranks: int) -> Iterator[Function]:
    """One program serves every rank, unless each has constants of its own, which are then laid out for it alone."""

    def written(rank: int | None) -> Function:
        builder = Builder([param.declared for param in function.body.params])
        own = _own_rank(builder, ranks) if rank is None else Index.of(rank)
        for builder.location in plan.unsplit:
            builder.emit(UNSPLIT, [], attributes={"reason": "this can't be split as the array that it reads is"})
        builder.location = None
        yields = RankWriter(builder, plan, own, Axis(1, ranks)).inline(function.body, builder.scope.arguments)
        return replace(function, body=builder.close(builder.scope, yields))

    if not plan.differs_by_rank:
        yield written(None)
        return
    yield from (replace(written(rank), name=rank_name(function.name, rank), recursive=False) for rank in range(ranks))
    builder = Builder([param.declared for param in function.body.params])
    arguments, own = builder.scope.arguments, _own_rank(builder, ranks)

    def call_among(first: int, end: int) -> Operands:
        if end - first == 1:
            return builder.call(rank_name(function.name, first), arguments, function.results)
        middle = (first + end) // 2
        halves = partial(call_among, first, middle), partial(call_among, middle, end)
        return builder.branch(builder.apply("less", own, middle), *halves, list(map(Value, function.results)))

    yield replace(function, body=builder.close(builder.scope, call_among(0, ranks)))


def _own_rank(builder: Builder, ranks: int) -> Index:
    """The remainder changes nothing, but tells every later pass the range."""
    return forms.mod(as_index(builder.extern(OWN_RANK)[0]), ranks)


def _joining(entry: Function, ranks: int, takes_parts: bool) -> Function:
    builder = Builder()
    builder.extern(JOIN_RANKS, ranks, TRUE if takes_parts else FALSE)
    return replace(entry, body=replace(entry.body, ops=(*builder.scope.ops, *entry.body.ops)))
