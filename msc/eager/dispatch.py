"""Finds the compiled code for a call, compiles it if there is none, and runs it."""

from __future__ import annotations

import builtins
import collections
import contextlib
import functools
import hashlib
import tempfile
import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from msc.compiler.diagnostics import Diagnostic, ModelError
from msc.compiler.frontend import analysis
from msc.compiler.frontend.deep_stack import has_deep_stack, with_deep_stack
from msc.compiler.frontend.exports import request_for
from msc.driver import Compilation
from msc.eager import entry
from msc.eager.forms import Form, Scene
from msc.engines import in_library
from msc.faults import blaming
from msc.passes.machine import machine_for
from msc.passes.options import Options
from msc.passes.pipeline import TRANSFORM, run_passes
from msc.runtime import schema
from msc.settings import Settings
from msc.snapshots import generators, reach
from msc.snapshots.snapshot import Snapshot
from msc.snapshots.terms import ArrayInput, Generality

CAPACITY = 10_000
_Value = TypeVar("_Value")
_Call = tuple[Any, Sequence[Any], Mapping[str, Any]]


class Recent(Generic[_Value]):
    """A table that forgets what was used longest ago."""

    def __init__(self, capacity: int) -> None:
        self._capacity, self._lock = capacity, threading.Lock()
        self._entries: collections.OrderedDict[Hashable, tuple[Hashable, _Value]] = collections.OrderedDict()

    def __len__(self) -> int:
        return len(self._entries)

    def get(self, key: Hashable) -> _Value | None:
        with self._lock:
            if (found := self._entries.get(key)) is None:
                return None
            self._entries.move_to_end(found[0])
            return found[1]

    def put(self, key: Hashable, value: _Value) -> _Value:
        with self._lock:
            self._entries[key] = key, value
            if len(self._entries) > self._capacity:
                self._entries.popitem(last=False)
        return value


@dataclass
class _History:
    """What the calls of one function that missed the cache were given."""

    seen: dict[object, Any] = field(default_factory=dict)
    changes: Mapping[int, frozenset[int]] = field(default_factory=dict)
    opened: frozenset[str] = frozenset()

    def note(self, snapshot: Snapshot) -> None:
        changes = dict(self.changes)  # other threads are reading the old one
        for path, token, (item, *_) in zip(snapshot.paths, snapshot.tokens, snapshot.nodes):
            is_array = isinstance(token, ArrayInput)
            kind: object
            now: Any
            kind, now = ((np.ndarray, item.ndim), item.shape) if is_array else (type(item), token)
            before = self.seen.get((path, kind), now)
            if before != now:
                axes = [axis for axis, size in enumerate(now) if size != before[axis]] if is_array else []
                changes[path] = changes.get(path, frozenset()).union(axes)
            self.seen[path, kind] = now
        self.changes = changes


@dataclass(frozen=True)
class _Refused:
    diagnostics: tuple[Diagnostic, ...]
    kept: Sequence[object]

    def error(self) -> ModelError:
        first = self.diagnostics[0]
        error = _error_class(first.message.partition(":")[0])(self.diagnostics)
        for note in first.notes:
            error.add_note(f"{note.location or 'note'}: {note.message}")
        if first.help:
            error.add_note(f"help: {first.help}")
        return error


@dataclass(frozen=True)
class _Compiled:
    run: Callable[..., Any]
    inputs: tuple[int, ...]
    outcome: Form
    exceptions: Mapping[str, type[BaseException]]
    frozen: Mapping[int, bytes]
    generators: tuple[int, ...]
    """The places of the inputs that are the states of random generators."""
    kept: Sequence[object]

    def fits(self, snapshot: Snapshot) -> bool:
        return all(_digest(snapshot.inputs[place]) == digest for place, digest in self.frozen.items())

    def __call__(self, snapshot: Snapshot) -> Any:
        try:
            outputs = self.run(*[snapshot.inputs[place] for place in self.inputs])
        except BaseException as error:
            result = entry.Raised(error)
        else:
            result = self.outcome.decode(outputs, Scene(snapshot))
        for place in self.generators:
            generators.restore(snapshot.nodes[snapshot.nodes[place][1]][0], snapshot.inputs[place])
        if isinstance(result, entry.Raised):
            raise self._as_own(result.exception) from None
        return result

    def _as_own(self, error: BaseException) -> BaseException:
        """The loader knows an exception's class only by name."""
        cls = self.exceptions.get(type(error).__name__)
        if cls is None or isinstance(error, cls):
            return error
        own = cls.__new__(cls)
        own.args = error.args
        vars(own).update(vars(error))
        return own


def _digest(value: object) -> bytes:
    return hashlib.sha256(value.tobytes() if isinstance(value, np.ndarray) else repr(value).encode()).digest()


class Dispatcher:
    def __init__(self, capacity: int = CAPACITY) -> None:
        self._code: Recent[_Compiled | _Refused] = Recent(capacity)
        self._histories: Recent[_History] = Recent(capacity)
        self._inferred: Recent[tuple[schema.Type, Sequence[object]]] = Recent(capacity)
        self._lock = threading.Lock()
        self.compilations = 0

    def call(self, function: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        call, inner = (function, args, kwargs), args[0] if args and callable(args[0]) else None
        origin = reach.origin_of(function), reach.origin_of(inner)  # `jvp` takes its function as an argument
        history = self._histories.get(origin) or self._histories.put(origin, _History())
        for generality in reversed(Generality):
            snapshot = _snapshot(call, history, generality)
            found = self._code.get(snapshot.key)
            if found is None or (isinstance(found, _Compiled) and found.frozen and not found.fits(snapshot)):
                snapshot, found = self._alone(self._miss, call, history, generality)
            if isinstance(found, _Compiled):
                return found(snapshot)
        assert isinstance(found, _Refused)
        raise found.error()

    def infer(self, function: Any, types_: str) -> schema.Type:
        def analyse() -> schema.Type:
            with blaming("analysis"):
                module, (export,), _ = analysis.translate([request])
                run_passes(module, TRANSFORM, Options(machine_for()))  # which refuses what has no derivative
            return export.result

        request = request_for(function, types_)
        opened = frozenset(filter(None, [reach.installed_package(getattr(function, "__module__", None))]))
        snapshot = Snapshot((function, tuple(request.records.values()), {}), {}, Generality.ARRAYS, opened)
        # What an array holds can decide a type only through a `constexpr` function.
        if any(getattr(item, "__msc_constexpr__", None) for item, *_ in snapshot.nodes if callable(item)):
            return self._alone(analyse)
        key = snapshot.key, request.parameters
        return (self._inferred.get(key) or self._inferred.put(key, (self._alone(analyse), snapshot.kept)))[0]

    def _alone(self, work: Callable[..., _Value], *arguments: Any) -> _Value:
        """One thread compiles at a time. A `constexpr` function that it runs may have it compile more."""
        with contextlib.nullcontext() if has_deep_stack() else self._lock:
            return with_deep_stack(lambda: work(*arguments))

    def _miss(self, call: _Call, history: _History, generality: Generality) -> tuple[Snapshot, _Compiled | _Refused]:
        if generality is Generality.ARGUMENTS:
            history.note(_snapshot(call, history, generality))
        snapshot = _snapshot(call, history, generality)
        found = self._code.get(snapshot.key)
        if found is None or (isinstance(found, _Compiled) and not found.fits(snapshot)):
            try:
                with blaming("analysis"):
                    made = entry.translate(snapshot)
                if not made.packages <= history.opened:
                    history.opened |= made.packages
                    return self._miss(call, history, generality)
                found = self._compile(snapshot, made)
            except ModelError as refusal:
                found = _Refused(refusal.diagnostics, snapshot.kept)
            self._code.put(snapshot.key, found)
        return snapshot, found

    def _compile(self, snapshot: Snapshot, made: entry.Translation) -> _Compiled:
        with tempfile.TemporaryDirectory(prefix="msc-jit-") as folder:
            settings = Settings(cpu="native", strip=True, links=snapshot.links)
            built = Compilation(Path("jit"), settings, analysis=made.analysis).write(Path(folder, "jit"))
            run = in_library(built, made.analysis.exports, made.analysis.callbacks)[entry.NAME]
        self.compilations += 1
        frozen = {place: _digest(snapshot.inputs[place]) for place in made.frozen}
        holders = ((place, snapshot.nodes[snapshot.nodes[place][1]][0]) for place in made.inputs)
        states = tuple(place for place, holder in holders if isinstance(holder, np.random.PCG64))
        return _Compiled(run, made.inputs, made.outcome, made.exceptions, frozen, states, snapshot.kept)


@functools.lru_cache(maxsize=64)
def _error_class(name: str) -> type[ModelError]:
    """A call that is refused because CPython would certainly raise can be caught as what CPython raises."""
    base = getattr(builtins, name, None)
    if not (isinstance(base, type) and issubclass(base, Exception)):
        return ModelError
    return type("ModelError", (ModelError, base), {"__module__": ModelError.__module__})


def _snapshot(call: _Call, history: _History, generality: Generality) -> Snapshot:
    snapshot = Snapshot(call, history.changes, generality, history.opened)
    if snapshot.members and snapshot.has_shared_members:
        return Snapshot(call, {}, min(generality, Generality.FLOATS), history.opened)
    return snapshot


DISPATCHER = Dispatcher()
