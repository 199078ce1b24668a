"""Builds the checks of many functions at once."""

import inspect
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import msc
from msc import engines
from msc.driver import Compilation
from msc.importing import import_model
from msc.settings import Settings
from tests.transforms.checks import CHECKS, V, X

ENGINES = ("vm_typed", "vm_kernels", "native")


def functions_in(path: Path):
    """The public ones."""
    module = import_model(path)
    members = inspect.getmembers(module, inspect.isfunction)
    return {name: f for name, f in members if not name.startswith("_") and f.__module__ == module.__name__}


class Build:
    def __init__(self, path: Path, names: Sequence[str], check: str, engine: str, folder: Path):
        self._functions, self._check = functions_in(path), check
        lines = [
            "from pathlib import Path",
            "from tests.transforms.building import CHECKS, functions_in",
            f"functions = functions_in(Path({str(path)!r}))",
            *(f"{name} = CHECKS[{check!r}](functions[{name!r}])[0]" for name in names),
        ]
        (model := folder / f"{path.stem}_{check}.py").write_text("\n".join(lines))
        compilation = Compilation(model, Settings(tuple(f"{name}(f64[n], f64[n])" for name in names)))
        if engine == "native":
            self._compiled = vars(msc.load(compilation.write(folder / model.stem)))
        else:
            self._compiled = engines.on_vm(getattr(compilation, engine.removeprefix("vm_")), compilation.exports)

    def verify(self, name: str):
        expected = CHECKS[self._check](self._functions[name])[1](X, V)
        for got, wanted in zip(self._compiled[name](X.copy(), V.copy()), expected, strict=True):
            np.testing.assert_allclose(got, wanted, rtol=2e-6, atol=2e-6, equal_nan=False)
