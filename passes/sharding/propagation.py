"""Spreads the requested layouts through a function: forwards from what is read, and backwards to what is computed."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from msc.compiler.ir.facts import Facts
from msc.compiler.ir.index import Index, product
from msc.compiler.ir.nodes import Block, Function, Op, Operand, in_order
from msc.compiler.ir.scope import as_operand
from msc.compiler.ir.types import BOOL, Tensor
from msc.compiler.ir.values import Global, Value
from msc.compiler.primitives import arrays, control, memory
from msc.compiler.primitives.collectives import FROM_PART, SPLIT, TO_PART
from msc.passes.analysis.survey import Access, survey
from msc.passes.sharding.alignment import Nest, Splits
from msc.passes.sharding.choice import elect, meetings_in, votes_in
from msc.passes.sharding.families import Families, Family, is_stepped_into
from msc.passes.sharding.layouts import Cut, Layout, estimate
from msc.passes.sharding.marks import Mesh, cuts_of, part_layout
from msc.passes.sharding.places import never_negative
from msc.passes.sharding.plans import Lookup, Plan, Step
from msc.passes.sharding.restructuring import by_cases, computed_first, with_two_indices

_MIN_SHARED_CONSTANT = 256  # elements; every rank keeps the whole of a smaller one


def plan_layouts(function: Function, mesh: Mesh, globals_: Mapping[Global, Layout] | None = None) -> Plan:
    """With `globals_`, those are split like that and no others. Without, the plan says how it would like them."""
    return _Propagator(function, mesh, globals_).settle()


class _Propagator:
    """Each round starts afresh but for the layouts of refs and those that users want of tensors, which only grow."""

    def __init__(self, function: Function, mesh: Mesh, globals_: Mapping[Global, Layout] | None) -> None:
        self._function, self._mesh = function, mesh
        self._families, self._facts = Families(function), dict[Op, Facts](survey(function.body))
        self._never_negative = never_negative(function.body)
        self._nests: dict[Op, Nest] = {}
        self._stored: dict[Family, Layout] = {}
        self._refused: set[Family] = set()
        self._counters: set[Value] = set()  # the indices of sequential loops
        self._wanted: dict[Operand, Layout] = {}
        self._plan, self._has_fixed_globals = Plan(), globals_ is not None
        self._globals = {
            op.result: op.attributes["array"] for op in function.body.walk() if op.primitive is memory.GLOBAL
        }
        for ref, array in self._globals.items():
            if globals_ and array in globals_ and (family := self._families.splittable(ref)):
                self._stored[family] = globals_[array]

    def settle(self) -> Plan:
        while True:
            known = len(self._stored), len(self._refused), len(self._wanted)
            self._plan = Plan(replaced=self._plan.replaced, meetings=self._plan.meetings)
            for family in self._stored.keys() - self._refused:
                self._plan.held.update(dict.fromkeys(family.members, self._stored[family]))
            self._hinted: dict[Operand, Layout] = {}
            self._lengths: dict[Operand, Index] = {}  # of the tensors that a build makes
            self._constants: set[Operand] = set()
            self._demands: dict[Operand, list[Layout | None]] = defaultdict(list)
            self._block(self._function.body)
            for tensor, (first, *others) in self._demands.items():
                if first is None or any(other != first for other in others):
                    continue
                if self._adds_to(first, tensor):
                    self._wanted.setdefault(tensor, first)
                elif (first.length.constant or 0) >= _MIN_SHARED_CONSTANT:
                    self._propose_frozen(tensor, first.cuts)
            if known == (len(self._stored), len(self._refused), len(self._wanted)):
                families = ((array, self._families.splittable(ref)) for ref, array in self._globals.items())
                self._plan.whole_globals = {array for array, each in families if each is None or each in self._refused}
                return self._plan

    def _adds_to(self, layout: Layout, tensor: Operand) -> bool:
        held = self._plan.held.get(tensor)
        is_known = tensor in self._lengths and self._families.sees([tensor], layout.values)
        return is_known and set(held.cuts if held else ()) < set(layout.cuts)

    def _block(self, block: Block) -> None:
        for op in block.ops:
            self._visit(op)
        self._demand_whole(block.yields)

    def _demand_whole(self, operands: Sequence[Operand]) -> None:
        for operand in operands:
            if isinstance(operand.type, Tensor):
                self._demands[operand].append(None)

    def _visit(self, op: Op) -> None:
        held = self._plan.held
        if op in self._plan.replaced:
            for each in self._plan.replaced[op]:
                self._facts[each] = self._facts[op]
                self._visit(each)
        elif op.primitive is SPLIT:
            self._mark(op)
        elif op.primitive is FROM_PART:
            held[op.result] = part_layout(op, self._mesh)
        elif op.primitive is TO_PART:
            self._plan.parts[op] = part_layout(op, self._mesh)
            self._demands[op.operands[0]].append(self._plan.parts[op])
        elif op.primitive is memory.THAW:
            if layout := held.get(op.operands[0]) or self._hinted.get(op.operands[0]):
                self._propose(op.result, layout.cuts)
                if layout.cuts and held.keys().isdisjoint([op.operands[0], op.result]):
                    self._plan.unsplit.append(op.location)
            self._demands[op.operands[0]].append(held.get(op.result))
        elif op.primitive is memory.FREEZE and op.operands[0] in held:
            held[op.result] = held[op.operands[0]]
        elif op.primitive is memory.CONSTANT:
            self._constants.add(op.result)
        elif is_stepped_into(op):
            self._demand_whole(op.operands)
            self._counters.update(op.body.params if op.primitive in control.LOOPS else ())
            for region in op.regions:
                self._block(region)
        elif op.regions or op.primitive in (memory.LOAD, memory.STORE):
            self._nest(op)
        elif op.primitive is not memory.LENGTH:
            self._demand_whole(op.operands)

    def _length(self, array: Operand) -> Index | None:
        held = self._plan.held.get(array)
        return held.length if held else self._lengths.get(array) or self._families.length(array)

    def _mark(self, op: Op) -> None:
        array, cuts, held = op.operands[0], cuts_of(op, self._mesh), self._plan.held
        length = self._length(array)
        layout = None if length is None else Layout.of(length, cuts)
        if not op.results:
            self._propose(array, cuts)
        elif array in held or self._propose_frozen(array, cuts):
            if kept := (layout or held[array]) if cuts else None:
                held[op.result] = kept
        elif array in self._constants:
            self._constants.add(op.result)
        if op.results:
            self._demands[array].append(layout)
        self._hinted[op.result if op.results else array] = Layout(length or op.index(1), tuple(cuts))

    def _propose(self, ref: Operand, cuts: Sequence[Cut]) -> None:
        """The first layout that is proposed for a family of refs is the one that it keeps."""
        family, length = self._families.splittable(ref), self._families.length(ref)
        if family is None or family in self._stored or length is None or not cuts:
            return
        if family.array and (self._has_fixed_globals or any(cut.values for cut in cuts)):
            return
        if (layout := Layout.of(length, cuts)) is not None and self._families.sees(family.members, layout.values):
            self._stored[family] = layout
            self._plan.held.update(dict.fromkeys(family.members, layout))

    def _propose_frozen(self, tensor: Operand, cuts: Sequence[Cut]) -> bool:
        """For a parameter that is only read. Whether it is now split."""
        ref = self._families.frozen(tensor)
        if ref in self._globals:
            self._propose(ref, cuts)
        if ref in self._plan.held:
            self._plan.held[tensor] = self._plan.held[ref]
        return tensor in self._plan.held

    # Loop nests

    def _nest(self, op: Op) -> None:
        if op not in self._nests:
            facts = self._facts[op].child()
            for value in in_order(op.uses & self._never_negative):
                facts.assume_le(0, value)
            self._nests[op] = Nest(op, facts)
        nest = self._nests[op]
        self._refuse_walks(nest)
        splits = self._splits(nest)
        replacement = self._unwrapped(nest) or self._divided(nest) or self._in_stages(nest, splits)
        lookup = self._lookup(nest, splits)
        if replacement is None and lookup and op.body.yields != (found := as_operand(lookup.access.op.result),):
            replacement = computed_first(op, found)
        if replacement is not None:
            self._plan.replaced[op] = replacement
            return self._visit(op)
        splits = {index: cut for index, cut in splits.items() if not _is_used_within(nest.sums.get(index, op), op)}
        splits = self._allowed_by_writes(nest) if op.primitive is arrays.FORALL else splits
        step = Step(nest, splits, self._result(op, splits) if op.primitive is arrays.BUILD else None, lookup=lookup)
        self._plan.steps[op] = step
        if not splits and not lookup and not _is_check(op) and any(self._sweeps(nest, each) for each in nest.accesses):
            self._plan.unsplit.append(op.location)
        for array, group in nest.by_array.items():
            length = self._length(array)
            needed = self._following(nest, group, splits, length) if splits and length is not None else None
            self._demands[array].append(needed)
            if needed and array in self._constants and (needed.length.constant or 0) >= _MIN_SHARED_CONSTANT:
                step.shares[array] = needed
        if lookup and lookup.access.array in self._constants:
            step.shares[lookup.access.array] = lookup.layout
        self._demand_whole(nest.used_whole)

    def _sweeps(self, nest: Nest, access: Access) -> bool:
        """Whether it reads along a split that was asked for, of an array that every rank has all of."""
        layout, moving = self._hinted.get(access.array), self._counters | {index for index, _ in access.ranges}
        if layout is None or access.writes or access.array in self._plan.held or moving.isdisjoint(access.index.values):
            return False
        matches = (nest.suggestion(access, cut, layout.length) for cut in layout.cuts)
        return any(not each or each.spreads or not moving.isdisjoint(each.cut.shift.values) for each in matches)

    def _lookup(self, nest: Nest, splits: Splits) -> Lookup | None:
        """Where that moves less than gathering the table would."""
        op = nest.op
        if op.primitive is not arrays.BUILD or not nest.sums.keys().isdisjoint(splits):
            return None
        for array, group in nest.by_array.items():
            hint = self._hinted.get(array) if array in self._constants else None
            layout = self._plan.held.get(array) or (hint and Layout.of(hint.length, hint.cuts))
            cuts = layout.cuts if layout else ()
            if not (layout and cuts and all(cut.axis.crosses(own.axis) for cut in cuts for own in splits.values())):
                continue
            is_weight = hint is not None or self._families.frozen(array) in self._globals
            is_smaller = is_weight or estimate(product(op.sizes)) < estimate(layout.length)
            if is_smaller and len(group) == 1 and group[0].op in op.body.ops and nest.is_indirect(group[0]):
                return Lookup(group[0], layout)
        return None

    def _refuse_walks(self, nest: Nest) -> None:
        """An array that a loop walks along its cut, as a scan does, would need a collective at every step."""
        for access in nest.accesses:
            family, layout = self._families.splittable(access.array), self._plan.held.get(access.array)
            if family is None or layout is None or self._counters.isdisjoint(access.index.values):
                continue
            for cut, coordinate in zip(layout.cuts, nest.coordinates(access, layout)[1:]):
                match = nest.match(access, cut, layout.length)
                if not (match and match.spreads) and not self._counters.isdisjoint(coordinate.values):
                    self._refused.update([] if family.array and self._has_fixed_globals else [family])

    def _splits(self, nest: Nest) -> dict[Value, Cut]:
        op, held = nest.op, self._plan.held
        cast = list(votes_in(nest, held, self._hinted))
        votes = [vote for vote in cast if vote.match.spreads]
        if not votes and op.primitive is arrays.REDUCE:  # of one row, say: its owner reduces it, and tells the others
            fixed = (vote for vote in cast if self._counters.isdisjoint(vote.match.cut.shift.values))
            votes = [vote for vote in fixed if vote.access.array in held]
        if _is_check(op) and held.keys().isdisjoint(nest.by_array):
            return {}
        self._plan.meetings += meetings_in(votes)
        splits = elect(nest, votes)
        wanted = self._wanted.get(op.result) if op.primitive is arrays.BUILD else None
        for cut in wanted.cuts if wanted else ():
            for index, stride in _strides(op):
                own, is_free = cut.in_steps(stride), all(cut.axis.crosses(each.axis) for each in splits.values())
                if own is not None and own.period == nest.sizes[index] and is_free:
                    splits.setdefault(index, own)
        return splits

    def _unwrapped(self, nest: Nest) -> list[Op] | None:
        """A read that wraps round, as of a rolled array, is first made two, each of which is only shifted."""
        layouts = ((each, self._plan.held.get(each.array) or self._hinted.get(each.array)) for each in nest.accesses)
        return by_cases(nest.op, [each.op for each, layout in layouts if layout and layout.cuts and not each.writes])

    def _divided(self, nest: Nest) -> list[Op] | None:
        """An index that runs over several periods of a cut, as over query, key and value, is first made two."""
        for access in nest.accesses:
            layout = self._plan.held.get(access.array) or self._hinted.get(access.array)
            for cut in layout.cuts if layout else ():
                is_matched = layout and nest.suggestion(access, cut, layout.length)
                if not is_matched and (found := nest.period_within(access, cut)) is not None:
                    return with_two_indices(nest.op, *found)
        return None

    def _in_stages(self, nest: Nest, splits: Splits) -> list[Op] | None:
        """A sum over the ranks ends its nest, and what every rank must store is computed in parts first."""
        op, held = nest.op, self._plan.held
        for total in (nest.sums[index] for index in splits if index in nest.sums):
            if _is_used_within(total, op):
                return computed_first(op, as_operand(total.result))
        if op.primitive is not arrays.FORALL or not splits:
            return None
        stores = [access for access in nest.accesses if access.writes]
        for access in stores:
            length = self._length(access.array)
            if length is not None and (layout := self._following(nest, [access], splits, length)):
                self._propose(access.array, layout.cuts)
        is_copy = all(inner.primitive in (memory.LOAD, memory.STORE) for inner in op.body.ops)
        is_worth_it = not held.keys().isdisjoint(nest.by_array) or bool(nest.sums)
        if len(stores) == 1 and stores[0].array not in held and is_worth_it and not is_copy:
            return computed_first(op, stores[0].op.operands[2]) if stores[0].op in op.body.ops else None
        return None

    def _allowed_by_writes(self, nest: Nest) -> dict[Value, Cut]:
        """The owner computes: an index is split as every array that is written is cut along it, or not at all."""
        options = []
        for access in (access for access in nest.accesses if access.writes):
            layout = self._plan.held.get(access.array)
            matches = [nest.match(access, cut, layout.length) for cut in layout.cuts] if layout else []
            options.append({m.index: m.cut for m in matches if m and m.exact and m.index not in nest.sums})
        first, *others = options or [{}]
        return {index: cut for index, cut in first.items() if all(other.get(index) == cut for other in others)}

    def _following(self, nest: Nest, group: Sequence[Access], splits: Splits, length: Index) -> Layout | None:
        cuts = [cut for index, own in splits.items() if (cut := nest.follower(group, index, own, length))]
        return Layout.of(length, cuts) if cuts else None

    def _result(self, build: Op, splits: Splits) -> Layout | None:
        length = self._lengths[build.result] = product(build.sizes)
        cuts = tuple(splits[index].scaled(stride) for index, stride in _strides(build) if index in splits)
        made = Layout(length, cuts) if cuts else None
        summed = {cut.axis for index, cut in splits.items() if index not in build.body.params}
        wanted = self._wanted.get(build.result)
        extra = [cut.axis for cut in wanted.cuts if cut not in cuts] if wanted else []
        scatters = wanted and set(cuts) < set(wanted.cuts) and summed >= set(extra)
        if final := wanted if scatters else made:
            self._plan.held[build.result] = final
        return made


def _is_used_within(total: Op, nest: Op) -> bool:
    """Whether the nest goes on to compute with a sum, which it can't with one rank's terms."""
    return total is not nest and (nest.primitive is not arrays.BUILD or nest.body.yields[0] != as_operand(total.result))


def _is_check(op: Op) -> bool:
    """As of indices, which costs less than a collective."""
    return bool(op.results) and op.results[0].type is BOOL


def _strides(build: Op) -> list[tuple[Value, Index]]:
    return [(index, product(build.sizes[at + 1 :])) for at, index in enumerate(build.body.params)]
