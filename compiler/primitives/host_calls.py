"""The callbacks and linked C functions that a module calls. Its externs describe them, so stored IR does too."""

import hashlib
import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from msc.compiler.ir.nodes import Module
from msc.compiler.primitives.externs import EXTERN, LINKED
from msc.runtime.schema import ExportSpec
from msc.runtime.schema_json import export_from_json, export_to_json


class _Described(str):
    """A `signature` attribute. Until the IR is written as text, that of a callback keeps the model's own function."""

    function: Callable[..., Any] | None = None


def keyed(spec: ExportSpec) -> ExportSpec:
    """With 60 bits of its hash, in hex, at the end of its `entry`. They stay the same in whatever module it lands."""
    digest = hashlib.sha256(json.dumps(export_to_json(spec)).encode()).hexdigest()
    return replace(spec, entry=spec.entry + digest[:15])


def describe(spec: ExportSpec, function: Callable[..., Any] | None = None) -> str:
    text = _Described(json.dumps(export_to_json(spec)))
    text.function = function
    return text


def spec_of(signature: str) -> ExportSpec:
    return export_from_json(json.loads(signature))


def _signatures(module: Module, are_linked: bool) -> Iterator[str]:
    for op in module.walk():
        if op.primitive is EXTERN and "signature" in op.attributes:
            yield from [op.attributes["signature"]] * (op.attributes["name"].startswith(LINKED) == are_linked)


def callbacks_in(module: Module) -> tuple[ExportSpec, ...]:
    return tuple(dict.fromkeys(map(spec_of, _signatures(module, are_linked=False))))


def linked_in(module: Module) -> tuple[ExportSpec, ...]:
    return tuple(dict.fromkeys(map(spec_of, _signatures(module, are_linked=True))))


def own_functions(module: Module) -> dict[str, Callable[..., Any]]:
    """By name, what plain Python would call for each callback."""
    described = (text for text in _signatures(module, are_linked=False) if isinstance(text, _Described))
    return {spec_of(text).name: text.function for text in described if text.function is not None}
