"""An artifact is reproducible, movable, replaced whole or not at all, and refused when it is damaged."""

import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

from msc.runtime import cache
from msc.runtime.artifact import ArtifactError, is_artifact, write_artifact
from msc.runtime.linked import open_links
from msc.runtime.linking import LinkError, run_zig
from msc.runtime.loader._format import digest_of
from msc.runtime.loading import load
from msc.runtime.manifest import check_files, read_manifest
from msc.runtime.program import Global
from msc.runtime.weights import Weights, plan_weights
from tests.runtime.fake_model import HOST, STATELESS, TABLE, export, stateless_program


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def with_table(table):
    program = stateless_program()
    return replace(program, globals=(Global("table", table), *program.globals[1:]))


@pytest.fixture
def folder(stateless_folder, tmp_path):
    return shutil.copytree(stateless_folder, tmp_path / "out" / "copy")


def test_the_same_program_gives_the_same_bytes(stateless_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_artifact(tmp_path / "else where", stateless_program())
    assert contents(tmp_path / "else where") == contents(stateless_folder)


def test_the_manifest_describes_the_artifact(tmp_path):
    program = stateless_program(ir="module {}", sources={"model.py": "00"}, options={"strict": True})
    write_artifact(tmp_path, program)
    manifest = read_manifest(tmp_path)
    assert (manifest.exports, manifest.sources, manifest.options) == (program.exports, program.sources, program.options)
    assert [entry.file for entry in manifest.globals] == ["weights.safetensors", "weights.safetensors", "libfake.so"]
    assert {*manifest.files, "manifest.json"} == set(os.listdir(tmp_path)) >= {"fake.ir", "fake.h", "__init__.pyi"}
    check_files(tmp_path)


def test_the_weights_are_aligned_safetensors(tmp_path):
    arrays = [np.arange(1025, dtype=np.uint8), np.ones(1027, bool), np.arange(300.0) * 1j, np.ones(999, np.float16)]
    weights = plan_weights([Global("w", array) for array in arrays])
    (tmp_path / "file").write_bytes(b"".join(weights.chunks()))
    stored = load_file(tmp_path / "file")
    assert [stored[name].tobytes() for name in ("w", "w_", "w__", "w___")] == [array.tobytes() for array in arrays]
    assert [offset % 64 for offset in weights.offsets] == [0] * 4


def test_a_moved_artifact_imports_with_only_numpy(folder):
    folder.rename(folder.with_name("renamed"))
    code = "import sys; sys.modules['msc'] = None; import renamed; print(renamed.tables()[0].sum())"
    done = subprocess.run([sys.executable, "-c", code], cwd=folder.parent, capture_output=True, text=True)
    assert (done.stdout.strip(), done.stderr) == (str(TABLE.sum()), "")


def test_a_rebuilt_artifact_loads_beside_the_old_one(folder):
    models = [load(folder)]
    for step in (1, 2):
        write_artifact(folder, with_table(TABLE + step))
        models.append(load(folder))
    assert [model.tables()[0][0] for model in models] == [0, 1, 2]


def test_a_rebuild_drops_its_own_old_files_and_keeps_the_users(folder):
    (folder / "notes.txt").write_text("mine")
    write_artifact(folder, stateless_program(name="other"))
    assert (folder / "notes.txt").read_text() == "mine"
    assert not (folder / "libfake.so").exists()


def test_only_an_artifact_is_replaced(tmp_path):
    (tmp_path / "manifest.json").write_text('{"format_version": 1}')
    with pytest.raises(ArtifactError, match="is not an msc artifact"):
        write_artifact(tmp_path, stateless_program())
    with pytest.raises(ArtifactError, match="is a file"):
        write_artifact(tmp_path / "manifest.json", stateless_program())
    with pytest.raises(ArtifactError, match="cannot write"):
        write_artifact(tmp_path / "manifest.json" / "below", stateless_program())
    assert os.listdir(tmp_path) == ["manifest.json"]


def test_a_failed_build_leaves_the_old_artifact_whole(folder, monkeypatch):
    def fill_the_disk(weights):
        yield weights.header
        raise OSError(28, "No space left on device")

    before = contents(folder)
    with pytest.raises(LinkError, match="msc_fn_absent"):
        write_artifact(folder, stateless_program(initializer="absent"))
    monkeypatch.setattr(Weights, "chunks", fill_the_disk)
    with pytest.raises(ArtifactError, match="No space left"):
        write_artifact(folder, with_table(TABLE + 1))
    assert (contents(folder), os.listdir(folder.parent)) == (before, [folder.name])


def test_a_killed_build_leaves_the_old_artifact_whole(folder):
    code = f"""if True:
        import os, pathlib, signal
        from msc.runtime.weights import Weights
        from tests.runtime.fake_model import stateless_program
        from msc.runtime.artifact import write_artifact
        def die(weights):
            yield weights.header
            os.kill(os.getpid(), signal.SIGKILL)
        Weights.chunks = die
        write_artifact(pathlib.Path({str(folder)!r}), stateless_program(name="other"))
    """
    before = contents(folder)
    assert subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[2]).returncode == -signal.SIGKILL
    assert contents(folder) == before and len(os.listdir(folder.parent)) == 2
    write_artifact(folder, stateless_program())
    assert os.listdir(folder.parent) == [folder.name]


def test_concurrent_builds_leave_one_whole_artifact_and_no_drafts(tmp_path):
    (tmp_path / ".msc-draft-of-a-killed-build").mkdir()
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda step: write_artifact(tmp_path / "out", with_table(TABLE + step)), range(3)))
    check_files(tmp_path / "out")
    assert os.listdir(tmp_path) == ["out"]


def edit_manifest(**changes):
    return lambda data: json.dumps(json.loads(data) | changes).encode()


@pytest.mark.parametrize(
    ("name", "damage", "reason"),
    [
        ("weights.safetensors", lambda data: data[:-1], "truncated"),
        ("weights.safetensors", lambda data: data.replace(b"table", b"cable"), "header does not match"),
        ("weights.safetensors", None, "No such file"),
        ("libfake.so", lambda data: data[:5000], "truncated"),
        ("_native.abi3.so", lambda data: data[:5000], "truncated"),
        ("libfake.so", lambda data: bytes(len(data)), "libfake.so"),
        ("manifest.json", lambda data: data[:100], "not valid JSON"),
        ("manifest.json", lambda data: b"[]", "no format_version"),
        ("manifest.json", edit_manifest(format_version=99), "format_version 99"),
        ("manifest.json", edit_manifest(exports=[]), "damaged or was edited"),
    ],
)
def test_a_damaged_file_is_refused_with_the_reason(folder, name, damage, reason):
    if damage:
        (folder / name).write_bytes(damage((folder / name).read_bytes()))
    else:
        (folder / name).unlink()
    with pytest.raises((ArtifactError, ImportError), match=reason):
        load(folder)
    with pytest.raises(ArtifactError):
        check_files(folder)
    assert is_artifact(folder)


def test_a_manifest_names_only_files_of_its_own_folder(folder):
    manifest = json.loads((folder / "manifest.json").read_bytes())
    manifest["files"]["../copy/fake.h"] = manifest["files"]["fake.h"]
    (folder / "manifest.json").write_text(json.dumps(manifest | {"manifest_sha256": digest_of(manifest)}))
    with pytest.raises(ArtifactError, match="not a file of that folder"):
        check_files(folder)


def test_files_of_another_build_are_refused(folder, tmp_path):
    write_artifact(tmp_path / "other", with_table(TABLE + 1))
    shutil.copy(tmp_path / "other" / "weights.safetensors", folder)
    with pytest.raises(ImportError, match="another build"):
        load(folder)
    shutil.copy(folder / "manifest.json", tmp_path / "other")
    with pytest.raises(ImportError, match="different builds"):
        load(tmp_path / "other")


def test_an_initializer_that_raises_fails_the_load(tmp_path):
    write_artifact(tmp_path, stateless_program(initializer="refuse"))
    with pytest.raises(ValueError, match="cannot start"):
        load(tmp_path)


@pytest.mark.skipif(HOST != "x86_64-linux", reason="names x86 features")
def test_a_processor_that_is_too_old_is_named(tmp_path):
    # No processor has both: one is AMD's alone, and the other Intel's.
    write_artifact(tmp_path, stateless_program(cpu="future", cpu_features=("+sse4a", "avx512fp16", "-avx")))
    with pytest.raises(ImportError, match=r"built for future, and this processor lacks (sse4a|avx512fp16)"):
        load(tmp_path)


def test_exports_may_hide_built_in_names(tmp_path):
    names = ("len", "type", "globals", "int", "class")
    exports = (*(export(name, {"x": "int"}, "int", "one_word") for name in names), *STATELESS)
    write_artifact(tmp_path, stateless_program(exports=exports))
    model = load(tmp_path)
    assert [getattr(model, name)(np.int8(4)) for name in names] == [4] * len(names)
    compile((tmp_path / "__init__.pyi").read_text(), "stub", "exec")


def test_the_cache_survives_damage_and_stays_bounded(tmp_path, monkeypatch):
    monkeypatch.setenv("MSC_CACHE_DIR", str(tmp_path))
    assert [cache.cached("key", lambda: b"first"), cache.cached("key", lambda: b"second")] == [b"first", b"first"]
    (entry,) = (tmp_path / "runtime").iterdir()
    entry.write_bytes(entry.read_bytes()[:-1])
    assert cache.cached("key", lambda: b"third") == b"third"
    for key in range(2 * cache.KEPT_ENTRIES):
        cache.cached(str(key), bytes)
    assert len(os.listdir(tmp_path / "runtime")) == cache.KEPT_ENTRIES
    monkeypatch.setenv("MSC_CACHE_DIR", str(entry.parent / os.listdir(entry.parent)[0] / "below a file"))
    assert cache.cached("key", lambda: b"uncached") == b"uncached"


@pytest.mark.skipif(not HOST.endswith("linux"), reason="zig makes stand-ins for glibc")
def test_the_linkers_own_cache_is_made_again_if_it_is_damaged(tmp_path, monkeypatch):
    def link():
        source = {"f.c": b'int puts(const char *); int f(void) { return puts("f"); }'}
        return run_zig(HOST, ["-shared", "-s", "-fvisibility=default", "-Wl,-z,defs", *source], source, "f.so")

    monkeypatch.setenv("MSC_CACHE_DIR", str(tmp_path))
    whole = link()
    assert not list(tmp_path.rglob("*compiler_rt*")), "they take seconds to compile, and nothing here needs them"
    (stand_in,) = tmp_path.rglob("libc.so.6")
    stand_in.write_bytes(b"")
    assert link() == whole and not stand_in.exists()


def test_code_that_needs_the_compilers_own_functions_gets_them(tmp_path):
    (tmp_path / "wide.c").write_text("int third(int n) { return ((__int128)n << 80) / ((__int128)n / 3 << 80); }")
    assert open_links([tmp_path / "wide.c"]).third(9) == 3
