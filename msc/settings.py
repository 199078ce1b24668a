"""What a user asks of a build."""

from dataclasses import dataclass
from pathlib import Path
from typing import Final

STAGES: Final = ("typed", "optimized", "kernels", "mlir", "llvm", "asm", "ptx")
"""The forms that a model takes on its way to machine code, in order."""

FORMATS: Final = ("dir", "wheel", "static")
PRECISIONS: Final = ("bf16", "f16")
QUANTIZATIONS: Final = ("int8",)


class UsageError(ValueError):
    """A request that can't be met as it was made, through no fault of the model's or of msc's."""


@dataclass(frozen=True)
class Settings:
    """The build flags. A `target` or `cpu` of None means the default for this machine."""

    exports: tuple[str, ...] = ()
    target: str | None = None
    cpu: str | None = None
    strict: bool = False
    fast_math: bool = False
    strip: bool = False
    cache: bool = True
    gpu_arch: str | None = None
    format: str = "dir"
    debug: bool = False
    links: tuple[Path, ...] = ()
    precision: str | None = None
    quantize: str | None = None
