"""Generators. One that a single loop consumes is inlined into it; any other becomes a state machine."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Sequence
from dataclasses import replace
from types import GeneratorType
from typing import TYPE_CHECKING

from msc.compiler.frontend import attempts, attributes, exceptions, functions, iteration, objects, state_machines
from msc.compiler.frontend.context import UnsplitIntrinsic
from msc.compiler.frontend.scopes import Scope
from msc.compiler.frontend.sources import is_library
from msc.compiler.frontend.values import TRUE, UNBOUND, Abstract, Static, Tuple, Union, tuple_items
from msc.compiler.ir.nodes import Operand
from msc.compiler.library.python import generators, iterators

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

_MAX_NESTED = 8


def create(cx: Interpreter, function: Abstract, scope: Scope, arguments: Sequence[Abstract]) -> Abstract:
    """What calling a generator function gives."""
    if not (scope.is_comprehension or is_library(scope.filename) or scope in cx.compilation.recursive):
        earlier = [frame for frame in cx.frame.chain() if frame.scope is scope]
        if earlier and (earlier[0].regions < cx.regions or len(earlier) > _MAX_NESTED):
            cx.compilation.recursive.add(scope)
            cx.heap.restart()
    is_kept = scope in cx.compilation.recursive or objects.site_here(cx, GeneratorType) in cx.heap.sites
    if is_kept or (scope.needs_resuming and not scope.cleans_up):
        return _machine(cx, function, arguments, counted=scope.cleans_up)
    generator = objects.create(cx, GeneratorType)
    objects.write(cx, generator, "call", Tuple((function, *arguments)))
    return generator


def _machine(cx: Interpreter, function: Abstract, arguments: Sequence[Abstract], counted: bool = False) -> Abstract:
    definition, machines = functions.definition_of(cx, function), cx.compilation.machines
    if (key := (definition.scope, counted)) not in machines:
        machines[key] = state_machines.resumable_form(*key)
    if counted and cx.name not in cx.compilation.counts_waiting:
        cx.compilation.counts_waiting.add(cx.name)
        cx.heap.changes += 1
    return functions.inline(cx, replace(definition, scope=machines[key]), arguments)


def is_resuming_recursion(cx: Interpreter) -> bool:
    """The levels of a recursive generator share their places to resume at, so one may be analysed where it never is."""
    forms = (form for (scope, _), form in cx.compilation.machines.items() if scope in cx.compilation.recursive)
    steps = {step for form in forms for step in form.children.values()}
    return any(frame.scope in steps for frame in cx.frame.chain())


def leaving_none_waiting(cx: Interpreter, call: Callable[[], Abstract]) -> Abstract:
    """An entry's call. CPython would run the `finally` of a generator that is dropped unfinished, and msc can't."""
    if cx.name not in cx.compilation.counts_waiting:
        return call()
    counter = cx.builder.global_ref(cx.compilation.constants.waiting)
    cx.builder.store(counter, 0, 0)
    result = call()
    message = "a generator was left unfinished inside `with` or `try`/`finally`: msc needs a call of its `close()`"
    cx.builder.check(cx.builder.apply("less_equal", cx.builder.load(counter, 0), 0), "RuntimeError", message)
    return result


def note_held(cx: Interpreter, value: Abstract) -> None:
    """A variable of the model's takes the value. A generator that is held isn't closed when a loop over it ends."""
    if not isinstance(value, Static) or value.cls not in objects.ITERATORS or cx.frame.in_library:
        return
    cx.store.set(value.key, "held", TRUE)
    scope = functions.definition_of(cx, call_of(cx, value)[0]).scope if value.cls is GeneratorType else None
    if scope is None or scope.is_comprehension or is_library(scope.filename):
        iteration.note_sizes(cx, value)


def call_of(cx: Interpreter, iterator: Static) -> tuple[Abstract, ...]:
    return tuple_items(cx.store.get(iterator.key, "call")) or ()


def consume(cx: Interpreter, generator: Static, consumer: Callable[[Abstract], None]) -> None:
    """Interprets the generator's body, with `consumer` in place of each `yield`."""
    function, *arguments = call_of(cx, generator)
    definition = functions.definition_of(cx, function)
    if not definition.scope.cleans_up:
        functions.inline(cx, definition, arguments, consumer)
        return
    # CPython closes it when the last reference goes, which is as the loop ends unless a variable holds it.
    if cx.store.get(generator.key, "held") is not UNBOUND:
        cx.move_to_heap(generator)
    machine = _machine(cx, function, arguments)

    def close(exception: Operand | None = None) -> None:
        cx.call(attributes.get(cx, machine, "close"))
        if exception is not None:
            exceptions.reraise(cx, exception)

    attempts.protect(cx, set(), lambda: iteration.iterate(cx, machine, consumer), close)
    if cx.flow.leaving:
        attempts.on_the_way_out(cx, close)


@UnsplitIntrinsic
def call_managed(cx: Interpreter, function: Abstract, /, *args: Abstract, **kwargs: Abstract) -> Abstract:
    """Calls a generator function as `contextlib.contextmanager` does."""
    generator = cx.call(function, args, kwargs)
    if isinstance(generator, Static) and generator.cls is GeneratorType:
        function, *arguments = call_of(cx, generator)
        generator = _machine(cx, function, arguments)
    return cx.run(generators.Managed, generator)


def general_form(cx: Interpreter, cls: type, option: Abstract, *sources: Abstract) -> Abstract:
    """An `enumerate`, `zip` or `reversed` as a generator."""
    lazy = [s for s in sources if isinstance(s, Union) or hasattr(cx.type_of(s), "__next__")]
    if cls is builtins.zip and (len(lazy) > 1 or (lazy and lazy[0] is not sources[0])):
        return cx.run(generators.zipped, option, *sources)
    return cx.run(iterators.GENERAL[cls], option, *sources)


def builtin_iterator(cx: Interpreter, cls: type, *call: Abstract) -> Abstract:
    if objects.site_here(cx, cls) in cx.heap.sites:
        form = generators.zipped if cls is builtins.zip else iterators.GENERAL[cls]
        return cx.run(generators.resumable, cx.run(form, *call))
    made = objects.create(cx, cls)
    objects.write(cx, made, "call", Tuple(call))
    return made
