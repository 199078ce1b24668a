"""Answers the externs that a library would pass to its host: callbacks, and a user's C functions."""

import ctypes
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from msc.compiler.ir.nodes import Module, Op
from msc.compiler.ir.types import DType
from msc.compiler.primitives import host_calls
from msc.compiler.primitives.externs import LINKED
from msc.compiler.primitives.rules import element_of
from msc.compiler.vm.exceptions import Unwinding
from msc.runtime import wire
from msc.runtime.loader._callbacks import Callbacks
from msc.runtime.schema import ExportSpec
from msc.runtime.schema_json import export_to_json


class Host:
    """`callbacks` starts with the model's own functions connected. `links` are the files that define C functions."""

    def __init__(self, module: Module, links: Sequence[Path] = ()) -> None:
        self._module, self._links = module, links
        self._callback: ExportSpec | None = None
        self._sent: list[wire.Word] = []
        self._received: Iterator[wire.Word] = iter(())

    @cached_property
    def callbacks(self) -> Callbacks:
        callbacks = Callbacks([spec.name for spec in host_calls.callbacks_in(self._module)])
        callbacks.connect(host_calls.own_functions(self._module))
        return callbacks

    @cached_property
    def _library(self) -> ctypes.CDLL | None:
        from msc.runtime.linked import open_links

        return open_links(self._links) if self._links else None

    def evaluate(self, op: Op, operands: Sequence[Any]) -> Any:
        match op.attributes["name"]:
            case "begin_callback":
                self._callback, self._sent = host_calls.spec_of(op.attributes["signature"]), []
            case "send_word":
                self._sent.append(wire.Bits(operands[0]))
            case "send_array":
                self._sent.append(np.empty(0, _numpy_element(op.operands[0])) if operands[0] is None else operands[0])
            case "run_callback":
                self._run()
            case "receive_word":
                return wire.Bits.of(next(self._received))
            case "receive_array":
                return next(self._received).copy()
            case name:
                assert name.startswith(LINKED)
                return self._call_linked(op, operands)

    def _run(self) -> None:
        spec = self._callback
        assert spec is not None
        outcome = self.callbacks.answer(export_to_json(spec), *wire.decode(spec.types, self._sent))
        if len(outcome) > 1:
            raise Unwinding([*(np.frombuffer(bytearray(text), np.uint8) for text in outcome), None])
        self._received = iter(wire.encode(spec.result, outcome[0]))

    def _call_linked(self, op: Op, operands: Sequence[Any]) -> Any:
        from msc.runtime.linked import FAILURE, call_linked

        spec = host_calls.spec_of(op.attributes["signature"])
        status, results = call_linked(self._library, spec, operands)
        if status:
            raise Unwinding.of("RuntimeError", FAILURE.format(name=spec.name).format(status), None)
        return results.view(_numpy_element(op.result))


def _numpy_element(ref: Any) -> np.dtype[Any]:
    element = element_of(ref)
    assert isinstance(element, DType)
    return element.numpy
