"""A wheel installs and imports, and static libraries link, two into one program."""

import base64
import csv
import hashlib
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import msc

pytestmark = pytest.mark.xdist_group("formats")

MODEL = """
import numpy as np
import msc

__version__ = "1.2rc1"
TABLE = np.arange({size}) * {factor}

@msc.export("int")
def pick(at):
    return int(TABLE[at])
"""
CLIENT = """
#include <stdio.h>
#include "first.h"
#include "second.h"

int main(void) {
    first_context *one;
    second_context *other;
    msc_error error;
    int64_t x, y;
    if (first_context_create(NULL, &one, &error) || second_context_create(NULL, &other, &error)
        || first_pick(one, 7, &x, &error) || second_pick(other, 7, &y, &error))
        return puts(error.message), 1;
    printf("%d %d", (int)x, (int)y);
    return 0;
}
"""
PROJECT = """
cmake_minimum_required(VERSION 3.13)
project(client C)
find_package(first REQUIRED)
find_package(second REQUIRED)
add_executable(client client.c)
target_link_libraries(client first::first second::second)
"""


def run(*words, cwd=None, **variables):
    done = subprocess.run(words, cwd=cwd, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def needs(*programs):
    return pytest.mark.skipif(not all(map(shutil.which, programs)), reason=f"needs {' and '.join(programs)}")


def test_a_wheel_installs_and_is_the_same_each_time(command, write):
    path = write(MODEL.format(size=1000, factor=3), "my-model.py")
    command("build", path, "--format", "wheel")
    [wheel] = Path("dist").iterdir()
    assert wheel.name.startswith("my_model-1.2rc1-cp311-abi3-")
    assert msc.build(path, "again", format="wheel").read_bytes() == wheel.read_bytes()
    with zipfile.ZipFile(wheel) as archive:
        metadata = archive.read("my_model-1.2rc1.dist-info/METADATA").decode()
        assert re.findall(r"Requires-Dist: (\w+)", metadata) == ["numpy"]
        *rows, last = csv.reader(archive.read("my_model-1.2rc1.dist-info/RECORD").decode().splitlines())
        assert [row[0] for row in [*rows, last]] == archive.namelist()
        for name, digest, _ in rows:
            assert base64.urlsafe_b64decode(digest[7:] + "=") == hashlib.sha256(archive.read(name)).digest()
    run(sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "--target", "site", wheel)
    assert run(sys.executable, "-c", "import my_model; print(my_model.pick(7))", cwd="site") == "21\n"


def test_a_wheel_for_macos_names_its_oldest_release(command, write):
    wheel = msc.build(write(MODEL.format(size=9, factor=1)), format="wheel", target="aarch64-macos")
    system, major, rest = wheel.stem.split("-")[-1].split("_", 2)
    assert (system, rest) == ("macosx", "0_arm64")
    assert 11 <= int(major) < 40


def test_a_wheel_needs_a_proper_version(command, write):
    path = write(MODEL.format(size=9, factor=1).replace("1.2rc1", "latest"))
    assert "__version__" in command("build", path, "--format", "wheel", status=2).stderr


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """A C program beside two static artifacts, of which the first has weights, and a shared build of the second."""
    folder = tmp_path_factory.mktemp("static")
    for name, size, factor in [("first", 1000, 3), ("second", 9, 5)]:
        (folder / f"{name}.py").write_text(MODEL.format(size=size, factor=factor))
        msc.build(folder / f"{name}.py", folder / name, format="static")
    msc.build(folder / "second.py", folder / "shared")
    (folder / "client.c").write_text(CLIENT)
    (folder / "CMakeLists.txt").write_text(PROJECT)
    return folder


@needs("cc", "pkg-config")
def test_two_static_libraries_link_by_pkg_config(client, tmp_path):
    flags = run(
        "pkg-config", "--cflags", "--libs", "first", "second", PKG_CONFIG_PATH=f"{client}/first:{client}/second"
    )
    run("cc", "-std=c99", "-Wall", "-Werror", client / "client.c", *flags.split(), "-o", tmp_path / "client")
    shutil.copy(client / "first" / "weights.safetensors", tmp_path)
    assert run(tmp_path / "client") == "21 35"
    assert b"libfirst.so" not in (tmp_path / "client").read_bytes()


@needs("cc", "cmake", "make")
def test_a_static_and_a_shared_library_link_by_cmake(client, tmp_path):
    run("cmake", "-S", client, "-B", tmp_path, f"-Dfirst_DIR={client}/first", f"-Dsecond_DIR={client}/shared")
    run("cmake", "--build", tmp_path)
    shutil.copy(client / "first" / "weights.safetensors", tmp_path)
    assert run(tmp_path / "client") == "21 35"
