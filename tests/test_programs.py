"""Every program in tests/programs does what CPython does, on each engine. Select one with `-k vm_typed` or the like."""

from pathlib import Path

import pytest

from tests.differential.cases import find_programs, read_cases
from tests.differential.runner import Runner

FOLDER = Path(__file__).parent / "programs"
PROGRAMS = {path: read_cases(path) for path in find_programs(FOLDER)}
# The other engines run only where they tell faults apart. `python -m tests.differential -e ENGINE` takes any program.
ENGINES_BY_FOLDER = {
    "gpu": ("native", "emulated"),
    "passes": ("vm_typed", "vm_kernels", "native"),
}
OTHER_ENGINES = ("vm_typed", "native")


@pytest.fixture(scope="module")
def runner_for(tmp_path_factory):
    """Keeps only the latest program's build, since a program's tests follow each other on one worker."""
    latest: dict[Path, Runner] = {}

    def close():
        while latest:
            latest.popitem()[1].close()

    def runner(path):
        if path not in latest:
            close()
            latest[path] = Runner(path, PROGRAMS[path], tmp_path_factory.mktemp(path.stem))
        return latest[path]

    yield runner
    close()


def runs():
    for path, cases in PROGRAMS.items():
        name = path.relative_to(FOLDER).with_suffix("").as_posix()
        for engine in ENGINES_BY_FOLDER.get(path.parent.name, OTHER_ENGINES):
            for case in cases:
                yield pytest.param(
                    path, case, engine, id=f"{name}-{case}-{engine}", marks=pytest.mark.xdist_group(name)
                )


@pytest.mark.parametrize(("path", "case", "engine"), list(runs()))
def test_agrees_with_cpython(runner_for, path, case, engine):
    if differences := runner_for(path).differences(case, engine):
        pytest.fail("\n".join([case.signature, *differences]), pytrace=False)
