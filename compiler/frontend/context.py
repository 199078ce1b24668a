"""What an intrinsic may ask of the interpreter that calls it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, Protocol

import numpy as np

from msc.compiler.builder import Builder
from msc.compiler.frontend.values import Abstract, Array
from msc.compiler.ir.index import Index


class Context(Protocol):
    @property
    def builder(self) -> Builder:
        """Emits at the current point, and at the user's source location."""

    @property
    def filename(self) -> str:
        """The file of the function now being interpreted, which may be one of the library's."""

    def call(
        self, callee: Abstract, args: Sequence[Abstract] = (), kwargs: Mapping[str, Abstract] | None = None
    ) -> Abstract:
        """Interprets a call. Library functions are always inlined."""

    def branch(self, condition: Abstract, then: Callable[[], Abstract], otherwise: Callable[[], Abstract]) -> Abstract:
        """`then() if condition else otherwise()`, with the results joined."""

    def items(self, value: Abstract) -> tuple[Abstract, ...] | None:
        """The items of a tuple, list or range whose length is known now; None for anything else."""

    def type_of(self, value: Abstract) -> type:
        """What `type(value)` is under CPython."""

    def new_list(self, items: Sequence[Abstract], label: object = None) -> Abstract:
        """`label` tells apart the lists that one call makes."""

    def capture(self, array: np.ndarray[Any, Any]) -> Array:
        """A build-time array as a view of a global buffer, which the views of one base share."""

    def companion(self, owner: object, make: Callable[[], np.ndarray[Any, Any]]) -> Array:
        """A global array that holds the state of a build-time object. It is made once in each build."""

    def rebind(self, old: Abstract, new: Abstract) -> None:
        """Puts `new` wherever a variable or a dissolved object holds the very object `old`."""

    def can_rebind(self, value: Abstract) -> bool:
        """False once a branch, a loop, a call or the heap has handed the array on, as an alias may then be missed."""

    def is_argument(self, value: Abstract) -> bool:
        """Whether `value` is the very array that the export was passed. `rebind` then reaches the caller's too."""

    def error(self, message: str, hint: str | None = None) -> NoReturn:
        """Refuses what msc can't compile. `hint` says what to write instead."""

    def reject(self, kind: type[BaseException], message: str) -> NoReturn:
        """CPython would certainly raise here. That is a build error, unless the model may be expecting it."""

    def throw(self, kind: type[BaseException], message: str) -> NoReturn:
        """Raises at run time, and ends the current path."""

    def need_constant(self, what: str) -> NoReturn:
        """Refuses because `what` isn't known at build time. An enclosing short loop is unrolled first."""

    def leniently(self, run: Callable[[], Abstract]) -> Abstract:
        """`run()` for one of a value's types. Where it needs a constant it raises, which does if other types work."""

    def prefer_constant(self, index: Index) -> None:
        """Unrolls a short enclosing loop that the index may depend on."""

    def warn(self, message: str, hint: str | None = None) -> None: ...


@dataclass(frozen=True)
class Intrinsic:
    """A callable that runs in the compiler: `run(context, *args, **kwargs)` takes and returns abstract values.

    Its arguments are never a `Union`. Arguments that don't fit the signature of `run` are reported to the user.
    Library code calls an instance by its name, and a table may give one as the meaning of a real callable.
    """

    run: Callable[..., Abstract]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError(f"{self.run.__name__} can be called only from compiled code")


class UnsplitIntrinsic(Intrinsic):
    """An intrinsic that only moves its arguments, and so takes a `Union` whole."""
