"""A model file builds as CPython reads it, whatever its encoding, line ends, name and neighbours."""

import contextlib
import traceback

import pytest

import msc
from msc.driver import Compilation
from msc.settings import Settings
from tests.differential.cases import read_cases
from tests.differential.runner import Runner

# The lambdas share a line after non-ASCII text, so that columns matter.
SOURCE = '''\
_, größer, kleiner = "éé", lambda n: n + 1, lambda n: n - 1


def maß(zähler):
    text = """é
    ü"""
    if zähler < 0:
        raise ValueError("négatif")
    return text * größer(zähler), kleiner(zähler)


CASES = [(maß, 1), (maß, -1)]
'''
FILES = {
    "bom": SOURCE.encode("utf-8-sig"),
    "crlf": SOURCE.replace("\n", "\r\n").encode(),
    "cr": SOURCE.replace("\n", "\r").encode(),
    "tabs": SOURCE.replace("    ", "\t").encode(),
    "form_feed": f"\f\n# \u2028\n{SOURCE}".encode(),
    "coding_line": f"#!/usr/bin/env python\n# -*- coding: latin-1 -*-\n{SOURCE}".encode("latin-1"),
    "no_last_newline": SOURCE.rstrip().encode(),
    "main_guard": f"{SOURCE}\nif __name__ == '__main__':\n    raise SystemExit('ran as a script')\n".encode(),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_is_read_as_cpython_reads_it(tmp_path, name):
    path = tmp_path / f"{name}.py"
    path.write_bytes(FILES[name])
    cases = read_cases(path)
    with contextlib.closing(Runner(path, cases, tmp_path)) as runner:
        assert [runner.differences(case, "vm_typed") for case in cases] == [[], []]


def test_awkward_paths_and_siblings_reach_the_native_library(tmp_path):
    folder = tmp_path / "mes modèles"
    folder.mkdir()
    (folder / "voisin.py").write_bytes(FILES["coding_line"].replace(b"\n", b"\r\n"))
    path = folder / "mon modèle.py"
    path.write_text("import voisin\n\n\ndef größe(n):\n    return voisin.maß(n)\n", encoding="utf-8-sig")
    model = msc.load(Compilation(path, Settings(("größe(int)",))).write(folder / "mon résultat"))
    assert model.größe(1) == ("é\n    üé\n    ü", 0)
    with pytest.raises(ValueError, match="négatif") as raised:
        model.größe(-1)
    assert "voisin.py:10" in "".join(traceback.format_exception(raised.value))
