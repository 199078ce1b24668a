"""`np.errstate`. Compiled code gives no floating-point warnings, so the modes that carry on all mean the same."""

from dataclasses import dataclass

from msc.compiler.library.numpy.arguments import one_of
from msc.compiler.library.numpy.marks import implements


@dataclass(frozen=True)
class CarryingOn:
    def __enter__(self) -> None:
        return None

    def __exit__(self, *exception: object) -> None:
        return None


@implements("numpy.errstate")
def errstate(
    *,
    all: str | None = None,
    divide: str | None = None,
    over: str | None = None,
    under: str | None = None,
    invalid: str | None = None,
) -> CarryingOn:
    for name, mode in (("all", all), ("divide", divide), ("over", over), ("under", under), ("invalid", invalid)):
        if mode is not None:
            one_of(name, mode, "ignore", "warn")
    return CarryingOn()
