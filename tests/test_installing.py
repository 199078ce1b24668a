"""msc works when pip has installed it, from a wheel or a git URL, with no checkout in sight."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

pytestmark = [pytest.mark.network, pytest.mark.xdist_group("installing")]  # pip fetches setuptools.

CHECKOUT = Path(__file__).parents[1]


def run(*words, cwd):
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("PYTHON", "GIT_"))}
    done = subprocess.run(words, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as it stands, committed to a repository of its own."""
    copy = tmp_path_factory.mktemp("repository") / "msc"
    shutil.copytree(CHECKOUT, copy, symlinks=True, ignore=shutil.ignore_patterns(".*", "build", "dist", "__pycache__"))
    shutil.copy(CHECKOUT / ".gitignore", copy)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for words in (["init"], ["add", "."], ["commit", "--message", "Snapshot"]):
        run("git", *identity, *words, cwd=copy)
    run("git", "clean", "-fdx", cwd=copy)
    return copy


def install_and_build(requirement, folder):
    environment = folder / "environment"
    venv.create(environment, symlinks=True)
    python, command = environment / "bin" / "python", environment / "bin" / "msc"
    run(
        sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--no-compile", requirement, cwd=folder
    )
    # Borrowing the dependencies saves fetching the toolchain again. The borrowed folder's own .pth files aren't
    # read, so the editable msc stays out of reach.
    [packages] = environment.glob("lib/*/site-packages")
    assert {path.name.partition("-")[0] for path in packages.iterdir()} == {"msc"}
    (packages / "dependencies.pth").write_text(f"{sysconfig.get_path('purelib')}\n{sysconfig.get_path('platlib')}\n")
    assert run(python, "-c", "import msc.passes as p; print(p.__file__)", cwd=folder).startswith(str(packages))

    shutil.copy(CHECKOUT / "samples" / "cholesky.py", folder)
    run(command, "build", "cholesky.py", cwd=folder)
    assert "[[2. 0.]\n [1. 3.]]" in run(command, "run", "dist/cholesky", "factor", "[[4, 2], [2, 10]]", cwd=folder)


def test_from_a_git_url(repository, tmp_path):
    install_and_build(f"git+{repository.as_uri()}", tmp_path)


def test_from_a_wheel(repository, tmp_path):
    run(sys.executable, "-m", "build", "--outdir", tmp_path / "wheels", repository, cwd=tmp_path)
    [wheel] = (tmp_path / "wheels").glob("*.whl")
    install_and_build(wheel, tmp_path)
