"""Builds test programs into a folder that tests them on a machine with a GPU and only NumPy.

python -m tests.gpu.bundle DIR [PROGRAM...]    here
python DIR/run.py [WORD...]                    there
"""

import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from msc.compiler.diagnostics import CompilerFault, ModelError
from msc.driver import Compilation
from msc.settings import Settings
from tests.differential.cases import find_programs, read_cases
from tests.differential.runner import describe

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests" / "programs"
# All that the programs and the comparison with CPython import from this repository.
_JUDGES = (
    *("msc/__init__.py", "msc/comparison.py", "msc/outcomes.py", "msc/compiler/diagnostics.py"),
    *("tests/differential/cases.py", "tests/differential/child.py"),
)


def write_bundle(directory: Path, programs: Sequence[Path], target: str, cpu: str | None = None) -> bool:
    """Whether every program was built. `run.py` counts one that wasn't as failed."""
    for name in _JUDGES:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, directory / name)
    (directory / "tests" / "__init__.py").touch()  # So that no installed package of that name comes first.
    shutil.copy(Path(__file__).with_name("run_bundle.py"), directory / "run.py")
    shutil.copytree(PROGRAMS, directory / "programs", dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
    names = [path.resolve().relative_to(PROGRAMS).with_suffix("").as_posix() for path in programs]
    (directory / "programs.txt").write_text("".join(f"{name}\n" for name in names))
    built = [_build(path, directory / "artifacts" / name, target, cpu) for path, name in zip(programs, names)]
    return all(built)


def _build(path: Path, artifact: Path, target: str, cpu: str | None) -> bool:
    signatures = tuple(dict.fromkeys(case.signature for case in read_cases(path)))
    try:
        Compilation(path, Settings(signatures, target, cpu, strip=True)).write(artifact)
    except (ModelError, CompilerFault) as error:
        shutil.rmtree(artifact, ignore_errors=True)
        click.echo(f"{path}: {describe(error)}")
        return False
    click.echo(f"built {artifact}")
    return True


@click.command()
@click.argument("directory", type=click.Path(file_okay=False, path_type=Path))
@click.argument("programs", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--target", default="cuda", show_default=True, help="As for `msc build`, so other CPUs can be tested too."
)
@click.option("--cpu", help="As for `msc build`.")
def main(directory: Path, programs: Sequence[Path], target: str, cpu: str | None) -> None:
    """Builds PROGRAMS, by default all in tests/programs, into DIRECTORY."""
    if not all(path.resolve().is_relative_to(PROGRAMS) for path in programs):
        raise click.UsageError(f"programs must be in {PROGRAMS}")
    sys.exit(0 if write_bundle(directory, programs or find_programs(PROGRAMS), target, cpu) else 1)


if __name__ == "__main__":
    main()
