"""What `msc.stop_gradient` and `msc.checkpoint` mean in compiled code."""

from typing import Any

from msc import markers
from msc.compiler.frontend.transforms import differentiation
from msc.compiler.library.python.marks import replaces


@replaces(markers.stop_gradient)
def stop_gradient(tree: Any) -> Any:
    return differentiation.stop_gradient(tree)


@replaces(markers.Checkpoint.__call__)
def call_checkpointed(self: Any, /, *args: Any, **kwargs: Any) -> Any:
    return differentiation.checkpointed(lambda: self.function(*args, **kwargs))
