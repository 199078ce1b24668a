"""The cotangents that reverse mode has gathered so far, as it walks a function backwards."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from msc.compiler.builder import Builder, zero
from msc.compiler.ir.index import ZERO, Index, product
from msc.compiler.ir.nodes import Block, Op, Operand
from msc.compiler.ir.scope import Scope
from msc.compiler.ir.types import SIZE, DType, Ref
from msc.compiler.ir.values import Value
from msc.compiler.primitives import memory
from msc.compiler.primitives.rules import numbers_of
from msc.passes.transforms import buffers
from msc.passes.transforms.activity import Activity
from msc.passes.transforms.chain_rule import Tangent, total
from msc.passes.transforms.lengths import Lengths
from msc.passes.transforms.patches import Patch, add_patches
from msc.passes.transforms.rows import Rows
from msc.passes.transforms.shadow_table import ShadowTable, viewed

_TINY = 16  # elements; a loop carries a fresh array of no more in registers, if its size is plain to see


@dataclass
class Frame:
    """The state for one block of the function, whose reverse is emitted into `scope`."""

    scope: Scope
    defined: frozenset[Value]
    scalars: dict[Operand, Operand] = field(default_factory=dict)
    """In the end, those of values from outside the block are left."""
    terms: dict[Operand, list[Operand]] = field(default_factory=lambda: defaultdict(list))
    patches: dict[Operand, list[Patch]] = field(default_factory=lambda: defaultdict(list))
    shadows: dict[Operand, Operand] = field(default_factory=dict)
    measures: dict[Operand, Op] = field(default_factory=dict)
    """What the forward pass must add to the block, for the sake of lengths that aren't known."""


class Cotangents:
    """An array's cotangent is a sum of tensors for as long as it can be, since that fuses.

    Anything else goes into its shadow, a buffer that the array's own block makes on first use. So a read of one
    element costs one addition, however large the array and however deep the loop.
    """

    def __init__(self, builder: Builder, activity: Activity, lengths: Lengths, table: ShadowTable) -> None:
        self.builder, self.table = builder, table
        self._activity, self._lengths = activity, lengths
        self._frames: list[Frame] = []
        self.rows: dict[Value, Rows] = {}
        """For the inputs whose cotangents are wanted by rows, those that have been gathered in that form."""

    @contextmanager
    def of_block(self, block: Block, scope: Scope) -> Iterator[Frame]:
        defined = frozenset(block.params).union(*(op.results for op in block.ops))
        self._frames.append(Frame(scope, defined))
        with self.builder.inside(scope):
            yield self._frames[-1]
        self._frames.pop()

    def _owner(self, array: Operand) -> Frame:
        return next((frame for frame in reversed(self._frames) if array in frame.defined), self._frames[0])

    def sizes(self, array: Operand) -> buffers.Sizes:
        if (known := self._lengths.sizes(array)) is not None:
            return known
        measure = self._owner(array).measures.setdefault(array, Op(memory.LENGTH, (array,), (Value(SIZE),)))
        return [Index.of(measure.result)]

    def add(self, value: Operand, cotangent: Tangent) -> None:
        """That of an array is a tensor."""
        if cotangent is None or value not in self._activity:
            return
        frame = self._frames[-1]
        if isinstance(value.type, DType):
            frame.scalars[value] = total(self.builder, [frame.scalars.get(value), cotangent]) or cotangent
        elif self.takes_terms(value):
            frame.terms[value].append(cotangent)
        else:
            buffers.add_into(self.builder, self.shadow(value), cotangent, self.sizes(value))

    def add_patch(self, array: Operand, patch: Patch) -> None:
        """It waits for others of its kind, until a shadow that it may belong to is next used."""
        self._frames[-1].patches[array].append(patch)

    def _settle(self, frames: Sequence[Frame], is_wanted: Callable[[Operand], bool]) -> None:
        for frame in frames:
            for array in list(filter(is_wanted, frame.patches)):
                with self.builder.inside(frame.scope):
                    length = product(self.sizes(array))
                    add_patches(self.builder, self._buffer(array), length, frame.patches.pop(array))

    def _settle_array(self, array: Operand) -> None:
        self._settle(self._frames, lambda other: other is array or self._activity.aliasing.may_overlap(other, array))

    def settle_table(self) -> None:
        """Before a call, whose reverse may look up any tabled shadow."""
        self._settle(self._frames, self._activity.is_tabled)

    def settle_block(self) -> None:
        self._settle(self._frames[-1:], lambda array: True)

    def takes_terms(self, array: Operand) -> bool:
        is_plain = self._activity.root(array) is array and not self._activity.is_tabled(array)
        return is_plain and self._owner(array) is self._frames[-1]

    def has(self, value: Operand) -> bool:
        """Whether anything may have reached it."""
        frame = self._frames[-1]
        if isinstance(value.type, DType) or value not in self._activity:
            return value in frame.scalars
        root = self._activity.root(value)
        return not self.takes_terms(root) or any(root in each for each in (frame.terms, frame.patches, frame.shadows))

    def shadow(self, array: Operand) -> Operand:
        """The buffer, holding all that has been gathered."""
        self._settle_array(array)
        return self._buffer(array)

    def _buffer(self, array: Operand) -> Operand:
        builder, root = self.builder, self._activity.root(array)
        frame = self._owner(root)
        with builder.inside(frame.scope):
            terms = frame.terms.pop(root, [])
            gathered = buffers.sum_of(builder, terms, self.sizes(root)) if terms else None
            if root in frame.shadows:
                if gathered is not None:
                    buffers.add_into(builder, frame.shadows[root], gathered, self.sizes(root))
            elif self._activity.is_tabled(root):
                frame.shadows[root] = self.table.of_array(root)
            else:
                frame.shadows[root] = builder.thaw(gathered or self.nothing(root))
        return viewed(builder, frame.shadows[root], numbers_of(array))

    def take(self, value: Value) -> Tangent:
        """The whole cotangent of a value, at its definition."""
        frame = self._frames[-1]
        if isinstance(value.type, DType):
            return frame.scalars.pop(value, None)
        self._settle_array(value)
        if self._activity.is_tabled(value):
            self.shadow(value)
            self.table.forget(value)
        parts = frame.terms.pop(value, [])
        if value in frame.shadows:
            parts.append(buffers.freeze(self.builder, frame.shadows.pop(value)))
        return buffers.sum_of(self.builder, parts, self.sizes(value)) if parts else None

    def nothing(self, value: Operand) -> Operand:
        if isinstance(value.type, DType):
            return zero(value.type)
        return buffers.zeros(self.builder, numbers_of(value), self.sizes(value))

    def take_dense(self, value: Value) -> Operand:
        return self.take(value) or self.nothing(value)

    def take_rest(self, table: Value) -> Operand:
        """What didn't come by rows, which is empty if nothing."""
        return self.take(table) or buffers.zeros(self.builder, numbers_of(table), [ZERO])

    # Only refs can be carried by a loop, or leave a region.

    def take_carried(self, value: Value) -> Operand:
        cotangent = self.take_dense(value)
        if not isinstance(value.type, Ref):
            return cotangent
        is_tiny = (product(sizes := self.sizes(value)).constant or _TINY + 1) <= _TINY
        return self.builder.thaw(buffers.copy_of(self.builder, cotangent, sizes) if is_tiny else cotangent)

    def add_carried(self, value: Operand, cotangent: Operand) -> None:
        self.add(value, buffers.freeze(self.builder, cotangent) if isinstance(cotangent.type, Ref) else cotangent)
