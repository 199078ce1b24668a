"""What the Array API standard asks of an array besides its functions: a device, and a namespace to inspect."""

from typing import Any

import numpy as np

from msc.compiler.library.numpy.arguments import one_of
from msc.compiler.library.numpy.intrinsics import Array, Like
from msc.compiler.library.numpy.marks import at_build_time, implements


@implements("numpy.ndarray.device")
def device(a: Array) -> str:
    return "cpu"


@implements("numpy.ndarray.to_device")
def to_device(a: Array, device: str, /, *, stream: None = None) -> Array:
    one_of("device", device, "cpu")
    one_of("stream", stream, None)
    return a


@at_build_time("the version")
def _namespace(version: Any) -> Like:
    return np.empty(0).__array_namespace__(api_version=version)


@implements("numpy.ndarray.__array_namespace__")
def array_namespace(a: Array, /, *, api_version: str | None = None) -> Like:
    return _namespace(api_version)


@implements("numpy.ndarray.__dlpack_device__")
def dlpack_device(a: Array) -> tuple[int, int]:
    return 1, 0


@at_build_time("each argument")
def _ask(question: str, **details: Like) -> Like:
    return getattr(np.__array_namespace_info__(), question)(**details)


class Inspection:
    def capabilities(self) -> Like:
        return _ask("capabilities")

    def default_device(self) -> Like:
        return _ask("default_device")

    def devices(self) -> Like:
        return _ask("devices")

    def default_dtypes(self, *, device: Like = None) -> Like:
        return _ask("default_dtypes", device=device)

    def dtypes(self, *, device: Like = None, kind: Like = None) -> Like:
        return _ask("dtypes", device=device, kind=kind)


@implements("numpy.__array_namespace_info__")
def array_namespace_info() -> Inspection:
    return Inspection()
