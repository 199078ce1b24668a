"""The header, the example and the library, as a C or C++ programmer meets them."""

import os
import re
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from msc.runtime import schema
from msc.runtime.artifact import write_artifact
from msc.runtime.loading import load
from msc.runtime.schema import ExportSpec, Parameter
from msc.runtime.sources import C_FOLDER
from msc.runtime.targets import ZIG_TARGETS
from tests.runtime.c_programs import STRICT, instrumented, run, run_example, run_sanitized
from tests.runtime.fake_model import HOST, SOURCE, STATELESS, export, stateful_program, stateless_program

CLIENT = Path(__file__).with_name("client.c")
SMALL = (export("scale", {"x": "f64[n]", "factor": "float"}, "f64[?]"), export("tables", {}, "(f64[?], i16[?], int)"))

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler, as a user of the C API has")


def test_the_example_calls_every_export(tmp_path):
    exports = tuple(spec for spec in STATELESS if spec.name not in ("view", "format"))  # these trust their arguments
    write_artifact(tmp_path, stateless_program(exports=exports))
    lines = run_example(tmp_path, "fake")
    assert len(lines) == len(exports)
    assert {
        "scale: array(shape=(2), [1, 1])",
        "add_into: IndexError: index -9 is out of bounds for size 2 (at model.py:7)",
        "scalars: (True, 1, 1, 1+0j, True, 1, 1, 1, 1, 1, 1+0j, 1, 1)",
        "pairs: [('example', 1)]",
        "to_point: (x=1, y=1)",
        "nothing: None",
    } <= set(lines)


@pytest.mark.parametrize("name", ["2 mödel-x", "msc", 'a"b*/$c??/'])
def test_any_name_works(tmp_path, name):
    keys = ("class", "a b", "a-b", "*/ #error", "", "NULL", "__LINE__")
    record = schema.RecordType("größe", keys, (schema.INT, schema.INT, *[schema.NONE] * 4, schema.TupleType(())))
    names = ("default", "größe", "context_create", "f", "f_result", "f_release", "rt_alloc", "größe_")
    labels = ("int", "result", "context", "EOF", "int64_t", "msc_arguments", "σ", "_X")  # noqa: RUF001
    exports = [
        ExportSpec(n, "one_word", (Parameter(label, schema.INT),), schema.INT) for n, label in zip(names, labels)
    ]
    exports.append(ExportSpec("record", "two_words", (Parameter("error", record),), record))
    write_artifact(tmp_path, stateless_program(name=name, exports=tuple(exports)))

    (header,) = tmp_path.glob("*.h")
    assert run_example(tmp_path, header.stem)[: len(names)] == [f"{name}: 1" for name in names]
    run("c++", "-x", "c++", *STRICT, "-fsyntax-only", "-include", header, os.devnull)
    model = load(tmp_path)
    assert [getattr(model, name)(**{label: 3}) for name, label in zip(names, labels)] == [3] * len(names)


def test_two_artifacts_share_a_cpp_program(stateless_folder, tmp_path):
    write_artifact(tmp_path, stateful_program(name="second"))
    (tmp_path / "both.cpp").write_text("""
        #include "fake.h"
        #include "second.h"
        int main() {
            fake_context *a; second_context *b; fake_tables_result tables; second_count_result count;
            return fake_context_create(nullptr, &a, nullptr) || second_context_create(nullptr, &b, nullptr) ||
                   fake_tables(a, &tables, nullptr) || second_count(b, &count, nullptr) || count.item0 != 101;
        }
    """)
    paths = [f"{flag}{folder}" for folder in (stateless_folder, tmp_path) for flag in ("-I", "-L", "-Wl,-rpath,")]
    run("c++", *STRICT, "both.cpp", *paths, "-lfake", "-lsecond", cwd=tmp_path)
    assert run(tmp_path / "a.out") == ""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_static_and_shared_libraries_share_their_workers(stateless_folder, tmp_path):
    write_artifact(tmp_path, replace(stateful_program(name="second"), static=True))
    (tmp_path / "both.c").write_text("""
        #include <stdlib.h>
        #include "fake.h"
        #include "second.h"
        int main(void) {
            msc_options options = MSC_DEFAULT_OPTIONS;
            options.threads = 3;
            fake_context *a; second_context *b;
            return fake_context_create(&options, &a, NULL) || second_context_create(&options, &b, NULL) ||
                   fake_gather(a, 3, NULL) || second_gather(b, 3, NULL) || system("ls /proc/$PPID/task");
        }
    """)
    paths = [f"{flag}{stateless_folder}" for flag in ("-I", "-L", "-Wl,-rpath,")]
    run("cc", "both.c", *paths, "-lfake", "libsecond.a", "-Wl,--gc-sections", "-pthread", "-ldl", "-lm", cwd=tmp_path)
    assert len(run(tmp_path / "a.out").split()) == 3


def test_a_client_of_the_library(stateful_folder, tmp_path):
    paths = [f"{flag}{stateful_folder}" for flag in ("-I", "-L", "-Wl,-rpath,")]
    run("cc", "-std=c99", *STRICT, CLIENT, *paths, "-lfake", "-pthread", cwd=tmp_path)
    assert run(tmp_path / "a.out") == "ok\n"


@pytest.mark.parametrize("sanitizer", ["address,undefined", "thread"])
def test_a_client_under_sanitizers(tmp_path, sanitizer):
    assert run_sanitized(tmp_path, sanitizer, stateful_program(), CLIENT, SOURCE) == "ok\n"


@pytest.mark.xdist_group("hosted")
def test_callbacks_closures_parameters_and_buffers(hosted, hosted_folder, tmp_path):
    client = CLIENT.with_name("hosted_client.c")
    paths = [f"{flag}{hosted_folder}" for flag in ("-I", "-L", "-Wl,-rpath,")]
    run("cc", "-std=c99", *STRICT, client, *paths, "-lhosted", cwd=tmp_path)
    assert run(tmp_path / "a.out", cwd=tmp_path) == "ok\n"
    run("c++", "-x", "c++", *STRICT, "-fsyntax-only", "-include", hosted_folder / "hosted.h", os.devnull)
    assert "counter: <Callable[[int], int]>" in run_example(hosted_folder, "hosted")
    code = instrumented(hosted, "address", tmp_path)
    assert run_sanitized(tmp_path, "address,undefined", hosted._program(), client, code) == "ok\n"


@pytest.mark.skipif(not shutil.which("rustc"), reason="needs a Rust compiler")
def test_a_client_in_rust(stateless_folder, tmp_path):
    flags = ("-L", stateless_folder, "-l", "fake", "-C", f"link-arg=-Wl,-rpath,{stateless_folder}")
    run("rustc", "--edition=2021", "-Dwarnings", CLIENT.with_suffix(".rs"), *flags, cwd=tmp_path)
    assert run(tmp_path / "client") == "[2.0, 4.0, 6.0]\n"


@pytest.fixture(scope="module")
def quota_reader(tmp_path_factory):
    main = 'int main(void) { printf("%lld", (long long)msc_cgroup_quota("membership", ".")); }'
    folder = tmp_path_factory.mktemp("quota")
    (folder / "main.c").write_text(f'#include "thread_count.c"\n{main}')
    run("cc", "-D_GNU_SOURCE", f"-I{C_FOLDER}", "main.c", cwd=folder)
    return folder / "a.out"


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/a/b\n", {"a/b/cpu.max": "max 100000", "a/cpu.max": "350000 100000", "cpu.max": "800000 100000"}, 3),
        ("0::/outside\n", {"cpu.max": "50000 100000"}, 1),
        (
            "1:memory:/\n2:cpu,cpuacct:/x\n",
            {"cpu,cpuacct/cpu.cfs_quota_us": "20", "cpu,cpuacct/cpu.cfs_period_us": "5"},
            4,
        ),
        ("junk\n2:cpu:/\n", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 2**63 - 1),
    ],
)
def test_the_cgroup_quota(quota_reader, tmp_path, membership, files, expected):
    for name, text in {**files, "membership": membership}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert int(run(quota_reader, cwd=tmp_path)) == expected


@pytest.mark.skipif(sys.platform != "linux", reason="reads ELF")
def test_the_library_shows_only_its_api_and_needs_only_libc(stateless_folder):
    library = stateless_folder / "libfake.so"
    assert all(line.split()[-1].startswith("fake_") for line in run("nm", "-D", "--defined-only", library).splitlines())
    assert "memset" in run("nm", "-D", "--undefined-only", library), "the linker has put in its own slow one"
    needed = {line.split()[-1].split(".")[0] for line in run("objdump", "-p", library).splitlines() if "NEEDED" in line}
    assert needed <= {"libc", "libm", "libpthread", "libdl"}


@pytest.mark.parametrize("target", ZIG_TARGETS)
def test_every_target_links_a_small_library(tmp_path, target):
    write_artifact(tmp_path, stateless_program(target, exports=SMALL))
    library = (tmp_path / "libfake.so").read_bytes()
    if target.endswith("macos"):
        assert library[:8] == bytes.fromhex("cffaedfe0c000001")
    else:
        assert (library[:4], library[18]) == (b"\x7fELF", 62 if target.startswith("x86") else 183)
        assert len(library) < 100_000
        both = library + (tmp_path / "_native.abi3.so").read_bytes()
        assert max(map(int, re.findall(rb"GLIBC_2\.(\d+)", both)), default=0) in (
            [0] if "musl" in target else range(18)
        )
    if target.removesuffix("-musl") != HOST:
        with pytest.raises(ImportError, match=f"was built for {target}"):
            load(tmp_path)
