"""What a model file imports from msc. It stays light: the compiler is imported only when it is needed."""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, TypeVar

from msc.callbacks import callback
from msc.jitted import infer, jit
from msc.markers import checkpoint, stop_gradient
from msc.user_primitives import Shaped, primitive

if TYPE_CHECKING:
    from msc import nn, sparse
    from msc.compiler.library.transforms.batching import vmap
    from msc.compiler.library.transforms.derivatives import grad, jet, jvp, value_and_grad, vjp
    from msc.compiler.library.transforms.jacobians import hessian, jacfwd, jacrev
    from msc.compiler.library.transforms.sharding import shard
    from msc.parameters import Parameter, ParameterTuple

__all__ = [
    "Parameter",
    "ParameterTuple",
    "Shaped",
    "build",
    "callback",
    "checkpoint",
    "constexpr",
    "export",
    "grad",
    "hessian",
    "infer",
    "jacfwd",
    "jacrev",
    "jet",
    "jit",
    "jvp",
    "load",
    "nn",
    "primitive",
    "shard",
    "sparse",
    "stop_gradient",
    "value_and_grad",
    "vjp",
    "vmap",
]
__version__ = "0.1.0"

_Function = TypeVar("_Function", bound=Callable[..., object])
_HOMES = {
    **dict.fromkeys(("grad", "value_and_grad", "jvp", "vjp", "jet"), "msc.compiler.library.transforms.derivatives"),
    **dict.fromkeys(("jacfwd", "jacrev", "hessian"), "msc.compiler.library.transforms.jacobians"),
    "vmap": "msc.compiler.library.transforms.batching",
    "shard": "msc.compiler.library.transforms.sharding",
    **dict.fromkeys(("Parameter", "ParameterTuple"), "msc.parameters"),
}


def __getattr__(name: str) -> object:
    """What needs NumPy is imported when it is first used."""
    if name in _HOMES:
        return getattr(importlib.import_module(_HOMES[name]), name)
    if name in ("nn", "sparse"):
        return importlib.import_module(f"msc.{name}")
    raise AttributeError(f"module 'msc' has no attribute '{name}'")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def export(signature: str) -> Callable[[_Function], _Function]:
    """Marks a function as an entry of the artifact, as in `@msc.export("f32[batch, 784], int")`.

    The function itself is returned, so the file still runs. Stack the decorator for several signatures.
    """
    if not isinstance(signature, str):
        raise TypeError('msc.export takes the types of the arguments as a string, as in @msc.export("f32[n], int")')

    def mark(function: _Function) -> _Function:
        # A new list each time: functools.wraps shares the old one between a wrapper and what it wraps.
        vars(function)["__msc_exports__"] = [*getattr(function, "__msc_exports__", ()), signature]
        return function

    return mark


def constexpr(function: _Function) -> _Function:
    """Marks a pure function that CPython runs at build time, on arguments that are constants."""
    vars(function)["__msc_constexpr__"] = True
    return function


def build(
    path: str | os.PathLike[str],
    output: str | os.PathLike[str] | None = None,
    *,
    exports: Sequence[str] = (),
    target: str | None = None,
    cpu: str | None = None,
    strict: bool = False,
    fast_math: bool = False,
    strip: bool = False,
    cache: bool = True,
    gpu_arch: str | None = None,
    format: str = "dir",
    debug: bool = False,
    link: Sequence[str | os.PathLike[str]] = (),
    precision: str | None = None,
    quantize: str | None = None,
) -> Path:
    """Does what `msc build` does, and returns the artifact's folder, or the wheel.

    Raises `msc.compiler.diagnostics.ModelError` for a fault in the model.
    """
    from msc.driver import Compilation
    from msc.settings import Settings

    links = tuple(map(Path, link))
    settings = Settings(
        tuple(exports),
        target,
        cpu,
        strict,
        fast_math,
        strip,
        cache,
        gpu_arch,
        format,
        debug,
        links,
        precision,
        quantize,
    )
    return Compilation(Path(path), settings).deliver(None if output is None else Path(output))


def load(directory: str | os.PathLike[str]) -> ModuleType:
    """Imports the artifact in `directory`: a module with one function for each export."""
    from msc.runtime import loading

    return loading.load(Path(directory))
