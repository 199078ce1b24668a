"""The `run.py` of a bundle: compares the tests with CPython, and then runs the benchmarks."""

import argparse
import functools
import importlib.util
import pickle
import runpy
import subprocess
import sys
import textwrap
import traceback
from collections.abc import Iterator, Sequence
from pathlib import Path

from tests.differential.cases import Case, cases_in
from tests.differential.child import Child

BUNDLE = Path(__file__).resolve().parent
ARTIFACTS = BUNDLE / "artifacts"
HANG_SECONDS = 120  # The driver compiles a program's PTX during its first case.


def describe(error: Exception) -> str:
    return "".join(traceback.format_exception_only(error)).strip()


def read_cases(path: Path) -> tuple[Case, ...]:
    sys.path.append(str(path.parent))  # For the modules beside it.
    spec = importlib.util.spec_from_file_location(f"program_{path.stem}", path)
    program = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(program)
    return cases_in(vars(program))


def recorded_cases(path: Path) -> list[Case]:
    return [
        Case(name, number, arguments, lambda *_, answer=answer: answer, exact, may_overflow=False)
        for number, (name, arguments, answer, exact) in enumerate(pickle.loads(path.read_bytes()))
    ]


def verdicts(name: str, cases: Sequence[Case]) -> Iterator[bool]:
    load = functools.partial(runpy.run_path, str(ARTIFACTS / name / "__init__.py"))
    child, shown = Child(cases, load, describe), []
    for case in cases:
        differences = child.differences(case, HANG_SECONDS)
        if differences and differences != shown:  # A failure to load is the same for every case.
            print(f"{name} {case} {case.signature}:", textwrap.indent("\n".join(differences), "    "), sep="\n")
            shown = differences
        if any("the GPU failed" in each for each in differences):  # A real GPU stays failed for the whole process.
            child.stop()
            child = Child(cases, load, describe)
        yield not differences
    child.stop()


def run_tests(name: str) -> bool | None:
    try:
        if name.startswith("models/"):
            cases = recorded_cases(ARTIFACTS / f"{name}.pickle")
        else:
            cases = read_cases(BUNDLE / "tests" / f"{name}.py")
    except ModuleNotFoundError as error:
        print(f"{name}: skipped, as it needs {error.name}")
        return None
    results = list(verdicts(name, cases))
    print(f"{name}: {sum(results)} of {len(results)} cases agree with CPython", flush=True)
    return all(results)


def run_benchmark(name: str, with_peers: bool) -> bool:
    print(f"{name}:", flush=True)
    command = [sys.executable, "-m", f"benchmarks.gpu.{Path(name).name}", ARTIFACTS / name]
    return subprocess.run(command if with_peers else [*command, "--peers"], cwd=BUNDLE).returncode == 0


def run_part(name: str, with_peers: bool) -> bool | None:
    """None if it is skipped."""
    if not (ARTIFACTS / name).exists():
        print(f"{name}: was not built")
        return False
    return run_benchmark(name, with_peers) if name.startswith("benchmarks/") else run_tests(name)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the parts whose names have one of these")
    parser.add_argument("--no-peers", action="store_true", help="time msc alone")
    options = parser.parse_args()
    names = (BUNDLE / "parts.txt").read_text().split()
    chosen = [name for name in names if any(word in name for word in options.words or [""])]
    results = {name: run_part(name, not options.no_peers) for name in chosen}
    for outcome, word in ((True, "passed"), (None, "skipped"), (False, "failed")):
        found = [name for name, result in results.items() if result is outcome]
        print(f"{len(found)} {word}" + (f": {', '.join(found)}" if found and not outcome else ""))
    return 0 if True in results.values() and False not in results.values() else 1


if __name__ == "__main__":
    sys.exit(main())
