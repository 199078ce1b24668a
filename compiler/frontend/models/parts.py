"""The loaded artifacts that a model calls, whose code, parameters and state join its own."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from msc import stored_ir
from msc.compiler.builder import zero
from msc.compiler.frontend.models import stored
from msc.compiler.frontend.values import Heap, Known
from msc.compiler.ir.nodes import Function, Module, Operand
from msc.compiler.ir.types import RECORD
from msc.compiler.primitives import memory
from msc.parameters import Parameter
from msc.runtime.loader._format import read_manifest_json
from msc.runtime.manifest import ArtifactError
from msc.runtime.schema import ExportSpec

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter


@dataclass(frozen=True, eq=False)
class Part:
    module: Module
    exports: tuple[ExportSpec, ...]
    parameters: Mapping[str, Parameter]
    """By their names in the artifact."""
    anchor: SimpleNamespace = field(default_factory=SimpleNamespace)
    """Its slot in the caller's state holds the part's state record."""


class Parts:
    """Those of one build. Each load of an artifact is a part of its own."""

    def __init__(self) -> None:
        self._opened: dict[Any, Part] = {}
        self._inlinables: dict[object, stored.Inlinable] = {}
        self.functions: dict[str, Function] = {}
        self.keeps_state = True
        """False where the module has no initializer, as under `msc.jit`."""

    def open(self, cx: Interpreter, loaded: Any) -> Part:
        """`loaded` is a module's `__msc__`. Its parameters come with their present values, under the model's name."""
        if loaded not in self._opened:
            try:
                module, exports = stored_ir.load_typed(loaded.directory)
            except ArtifactError as fault:
                cx.error(f"this built function can't be inlined: {fault}")
            if read_manifest_json(loaded.directory) != loaded.manifest:
                cx.error(f"{loaded.directory} has been rebuilt since it was loaded", "load it again")
            model = loaded.manifest["name"]
            loads = sum(other.manifest["name"] == model for other in self._opened)
            prefix = f"{model}_{loads + 1}" if loads else model
            built = {
                g.parameter.name: g.data.reshape(g.parameter.shape) for g in module.globals.values() if g.parameter
            }
            present = {
                name: Parameter(data, f"{prefix}.{name}") for name, data in {**built, **loaded.parameters}.items()
            }
            self._opened[loaded] = Part(module, exports, present)
        return self._opened[loaded]

    def inlinable(self, cx: Interpreter, part: Part, entry: str) -> stored.Inlinable:
        """Each call has a copy, as the inliner keeps a large function that is called twice."""
        key = part, entry, cx.frame.path, cx.frame.node
        if key not in self._inlinables:
            made = self._inlinables[key] = stored.inlinable(part.module, entry, f"part{len(self._inlinables)}_")
            self.functions.update({function.name: function for function in (made.entry, *made.callees)})
        return self._inlinables[key]

    def holdings(
        self, cx: Interpreter, part: Part, callee: stored.Inlinable, own: Mapping[str, Parameter]
    ) -> list[Operand]:
        """`own` are used in place of the parameters of their names."""
        return _holdings(cx, callee, {**part.parameters, **own}, lambda: self._state(cx, part, callee))

    def _state(self, cx: Interpreter, part: Part, callee: stored.Inlinable) -> Operand:
        if self.keeps_state:
            if not isinstance(kept := cx.heap.resolve(cx, Known(part.anchor)), Heap):
                cx.move_to_heap(kept)
            return kept.record
        if not stored.sets_only_flags(callee):
            cx.error("a built function that changes its objects can be inlined in a build, but not by `msc.jit`")
        return self._new_state(cx, part)

    def _new_state(self, cx: Interpreter, part: Part) -> Operand:
        state = cx.builder.record([zero(slot) for slot in part.module.state])
        if part.module.initializer is not None:
            callee = self.inlinable(cx, part, part.module.initializer)
            cx.builder.call(callee.entry.name, _holdings(cx, callee, part.parameters, lambda: state), [])
        return state

    def initialize(self, cx: Interpreter) -> None:
        """Makes the state of each part whose state is used."""
        for part in self._opened.values():
            if (home := cx.heap.persistent.get(id(part.anchor))) is not None:
                (state,) = cx.builder.emit(memory.STATE, [], [RECORD])
                cx.builder.set_field(state, home.slot, self._new_state(cx, part))


def _holdings(
    cx: Interpreter, callee: stored.Inlinable, parameters: Mapping[str, Parameter], state: Callable[[], Operand]
) -> list[Operand]:
    return [
        cx.capture(parameters[held.parameter.name]).ref if held and held.parameter else state()
        for held in callee.holdings
    ]
