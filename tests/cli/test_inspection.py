"""dump-ir --diff and --format html, build --debug, and completion."""

import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser

import pytest
from click.testing import CliRunner

import msc
from msc.cli.main import main

MODEL = """
import numpy as np
import msc

@msc.export("f32[n, m]")
def softmax(x):
    e = np.exp(x - x.max(1, keepdims=True))  # </div><script>alert("é")</script>
    return e / e.sum(1, keepdims=True)
"""


def test_diffs_of_every_pass_and_of_one(command, write):
    whole = command("dump-ir", write(MODEL), "--diff").stdout
    passes = re.findall(r"^\+\+\+ (.*)", whole, re.MULTILINE)
    assert passes.index("promote") < passes.index("bufferize") and "tail-calls" not in passes
    one = command("dump-ir", write(MODEL), "--diff", "--after", "bufferize").stdout
    assert (
        one in whole and re.search(r"^-.* build\(", one, re.MULTILINE) and re.search(r"^\+.*alloc", one, re.MULTILINE)
    )
    assert "no pass" in command("dump-ir", write(MODEL), "--diff", "--after", "nothing", status=2).stderr


def test_the_page_links_lines_and_keeps_the_source_as_text(command, write):
    class Page(HTMLParser):
        tags, text = (), ""

        def handle_starttag(self, tag, attributes):
            self.tags += ((tag, dict(attributes)),)

        def handle_data(self, data):
            self.text += data

    page = Page()
    page.feed(command("dump-ir", write(MODEL, "a<b>.py"), "--format", "html").stdout)
    assert '</div><script>alert("é")</script>' in page.text and "a<b>.py" in page.text
    assert [tag for tag, _ in page.tags].count("script") == 1
    assert not any({"src", "href"} & attributes.keys() for _, attributes in page.tags)
    assert {tag for tag, attributes in page.tags if attributes.get("data-at") == "0:6"} == {"div", "g"}


@pytest.mark.skipif(shutil.which("gdb") is None, reason="needs gdb")
def test_gdb_stops_at_a_python_line(command, write):
    command("build", write(MODEL), "--debug", "-o", "built")
    call = "import built, numpy; built.softmax(numpy.ones((2, 3), 'f4'))"
    steps = ["set debuginfod enabled off", "set breakpoint pending on", "break model.py:7", "run"]
    gdb = ["gdb", "-nx", "-batch", *(f"-ex={step}" for step in steps), "--args", sys.executable, "-c", call]
    assert "return e / e.sum(1, keepdims=True)" in subprocess.run(gdb, capture_output=True, text=True).stdout


@pytest.mark.skipif(not (shutil.which("perf") and shutil.which("addr2line")), reason="needs perf and binutils")
def test_perf_shows_python_lines(command, write):
    source = "def f(n):\n    s = 1\n    for i in range(n):\n        s = (s * 31 + i) % 1009\n    return s\n"
    command("build", write(source), "--export", "f(int)", "--debug", "-o", "built")
    record = ["perf", "record", "--no-buildid-cache", "--no-bpf-event", "-F200", "-e", "cpu-clock:u", "-o", "perf.data"]
    if subprocess.run([*record, "true"], capture_output=True).returncode:
        pytest.skip("perf may not record here")
    subprocess.run([*record, sys.executable, "-c", "import built; built.f(5 * 10**7)"], capture_output=True, check=True)
    report = ["perf", "report", "-i", "perf.data", "--stdio", "--dsos", "libmodel.so", "--sort", "srcline"]
    assert "model.py:4" in subprocess.run(report, capture_output=True, text=True).stdout


def test_debug_adds_a_line_table_and_changes_no_result(write, tmp_path):
    path = write("def f(n):\n    return sum(str(i).count('1') for i in range(n))\n", 'q"é.py')
    built = msc.build(path, tmp_path / "built", exports=["f(int)"], debug=True)
    assert msc.load(built).f(12) == 4
    assert sys.platform == "darwin" or b".debug_line" in next(built.glob("lib*.so")).read_bytes()


@pytest.mark.parametrize(
    ("words", "expected"),
    [("msc du", "dump-ir"), ("msc build --ti", "--timings"), ("msc dump-ir --stage ke", "kernels")],
)
def test_completion(command, words, expected):
    assert "_MSC_COMPLETE" in command("completion", "bash").stdout
    asking = {"_MSC_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
    assert CliRunner().invoke(main, env=asking, prog_name="msc").stdout == f"plain,{expected}\n"
