"""Builds the tests and the benchmarks into a folder that runs them on a machine with a GPU, NumPy and the peers.

python -m tests.gpu.bundle DIR [WORD...]    here
python DIR/run.py [WORD...]                 there
"""

import importlib
import pickle
import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import click

from msc.compiler.diagnostics import CompilerFault, ModelError
from msc.driver import Compilation
from msc.settings import Settings
from tests.differential.cases import find_programs, read_cases
from tests.differential.runner import describe
from tests.gpu.models import MODELS, Model

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests" / "programs"
BENCHMARKS = ("minilm", "distilgpt2", "kernels")
Builder = Callable[[Path, str, str | None], object]  # is given the artifact's place, the target and the CPU


def parts() -> dict[str, Builder]:
    """By name, in the order in which they run."""
    programs = {path.relative_to(PROGRAMS.parent).with_suffix("").as_posix(): path for path in find_programs(PROGRAMS)}
    return {
        **{name: partial(_build_program, path) for name, path in programs.items()},
        **{f"models/{name}": partial(_build_model, model) for name, model in MODELS.items()},
        **{f"benchmarks/{name}": partial(_build_benchmark, name) for name in BENCHMARKS},
    }


def write_bundle(directory: Path, chosen: dict[str, Builder], target: str, cpu: str | None = None) -> bool:
    """Whether every part was built. `run.py` counts one that wasn't as failed."""
    for name in ("msc", "benchmarks", "tests/differential", "tests/programs"):
        shutil.copytree(ROOT / name, directory / name, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
    (directory / "tests" / "__init__.py").touch()  # So that no installed package of that name comes first.
    shutil.copy(Path(__file__).with_name("run_bundle.py"), directory / "run.py")
    (directory / "parts.txt").write_text("".join(f"{name}\n" for name in chosen))
    is_whole = True
    for name, build in chosen.items():
        try:
            build(directory / "artifacts" / name, target, cpu)
        except (ModelError, CompilerFault) as error:
            shutil.rmtree(directory / "artifacts" / name, ignore_errors=True)
            click.echo(f"{name}: {describe(error)}")
            is_whole = False
        else:
            click.echo(f"built {name}")
    return is_whole


def _build_program(path: Path, artifact: Path, target: str, cpu: str | None) -> None:
    signatures = tuple(dict.fromkeys(case.signature for case in read_cases(path)))
    Compilation(path, Settings(signatures, target, cpu, strip=True)).write(artifact)


def _build_model(model: Model, artifact: Path, target: str, cpu: str | None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        compilation = model.compilation(Path(folder), target, cpu)
        compilation.write(artifact)
    records = [
        (case.name, case.arguments, case.reference(*case.arguments), case.exact) for case in model.cases(compilation)
    ]
    artifact.with_suffix(".pickle").write_bytes(pickle.dumps(records))


def _build_benchmark(name: str, folder: Path, target: str, _: str | None) -> None:
    importlib.import_module(f"benchmarks.gpu.{name}").build(folder, target)


@click.command()
@click.argument("directory", type=click.Path(file_okay=False, path_type=Path))
@click.argument("words", nargs=-1)
@click.option(
    "--target", default="cuda", show_default=True, help="As for `msc build`, so other CPUs can be tested too."
)
@click.option("--cpu", help="As for `msc build`; for the tests only.")
def main(directory: Path, words: Sequence[str], target: str, cpu: str | None) -> None:
    """Builds into DIRECTORY the parts whose names have one of the WORDS, or all."""
    chosen = {name: build for name, build in parts().items() if not words or any(word in name for word in words)}
    if not chosen:
        raise click.UsageError(f"no part matches; there are {', '.join(parts())}")
    sys.exit(0 if write_bundle(directory, chosen, target, cpu) else 1)


if __name__ == "__main__":
    main()
