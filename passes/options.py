"""The build flags that passes and code generation obey."""

from dataclasses import dataclass

from msc.passes.machine import Machine


@dataclass(frozen=True)
class Options:
    machine: Machine
    strict: bool = False
    fast_math: bool = False
    weights: str | None = None  # the narrow type that holds them: "int8", "f16" or "bf16"
