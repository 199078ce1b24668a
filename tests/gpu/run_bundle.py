"""The `run.py` of a bundle: compares each program whose name has one of the given words, or all, with CPython."""

import functools
import importlib.util
import runpy
import sys
import textwrap
import traceback
from collections.abc import Iterator
from pathlib import Path

from tests.differential.cases import Case, cases_in
from tests.differential.child import Child

BUNDLE = Path(__file__).resolve().parent
HANG_SECONDS = 120  # The driver compiles a program's PTX during its first case.


def describe(error: Exception) -> str:
    return "".join(traceback.format_exception_only(error)).strip()


def read_cases(path: Path) -> tuple[Case, ...]:
    sys.path.append(str(path.parent))  # For the modules beside it.
    spec = importlib.util.spec_from_file_location(f"program_{path.stem}", path)
    program = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(program)
    return cases_in(vars(program))


def verdicts(name: str) -> Iterator[bool]:
    try:
        cases = read_cases(BUNDLE / "programs" / f"{name}.py")
    except ModuleNotFoundError as error:
        print(f"{name}: skipped, as it needs {error.name}")
        return
    load = functools.partial(runpy.run_path, str(BUNDLE / "artifacts" / name / "__init__.py"))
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


def main(words: list[str]) -> int:
    results = []
    for name in (BUNDLE / "programs.txt").read_text().split():
        if not words or any(word in name for word in words):
            results += (own := list(verdicts(name)))
            print(f"{name}: {sum(own)} of {len(own)}", flush=True)
    print(f"{sum(results)} of {len(results)} cases agree with CPython")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
