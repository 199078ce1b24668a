"""What the front end refuses: each error points at the model's line and says what to write instead."""

import sys
from pathlib import Path
from textwrap import dedent

import pytest

from msc.compiler.diagnostics import Diagnostic, ModelError
from msc.compiler.frontend.analysis import analyse


def errors_of(folder: Path, source: str, *exports: str) -> tuple[Diagnostic, ...]:
    path = folder / "model.py"
    path.write_text(dedent(source))
    with pytest.raises(ModelError) as refused:
        analyse(path, exports or ["f(int)"])
    return refused.value.diagnostics


def marked_line(source: str) -> int:
    return next(number for number, line in enumerate(source.splitlines(), 1) if "# here" in line)


REFUSALS = {
    "unknown name": ("def f(n):\n    total = n\n    return totl  # here", "did you mean `total`"),
    "unknown attribute": ("import math\ndef f(n):\n    return math.sqr(n)  # here", "did you mean `sqrt`"),
    "clock": ("import time\ndef f(n):\n    return time.time()  # here", "never freezes"),
    "random": ("import random\ndef f(n):\n    return random.randint(0, 9)  # here", "never freezes"),
    "numpy random": ("import numpy as np\ndef f(n):\n    return np.random.rand()  # here", "random"),
    "file": ("def f(n):\n    return open('data').read()  # here", "never freezes"),
    "operands": ("def f(n):\n    return n + 'a'  # here", "'int' and 'str'"),
    "arguments": ("def g(a, b): pass\ndef f(n):\n    return g(n)  # here", "missing a required argument: 'b'"),
    "frozen cache": (
        "import dataclasses, functools\n@dataclasses.dataclass(frozen=True)\nclass A:\n"
        "    @functools.cached_property\n    def seen(self): return []\n"
        "a = A()\ndef f(n):\n    a.seen.append(n)  # here",
        "at the top level",
    ),
    "class body": ("def f(n):\n    class A:  # here\n        def g(self, k=n): pass", "not a constant"),
    "static method": (
        "def f(n):\n    class A:\n        @staticmethod\n        def g(): return n\n    A.g()  # here",
        "`self` or `cls`",
    ),
    "kept generator": (
        "def max(g): return g\ndef f(n):\n    g = max(x + n for x in range(n))  # here\n    n = 0\n    return list(g)",
        "after `n` has changed",
    ),
    "context": ("def f(n):\n    try: 1 // n\n    except Exception as e: return e.__context__  # here", "__cause__"),
    "exceptions of one name": (
        "class KeyError(Exception): pass\ndef f(n):\n    try: return {1: 2}[n]\n    except KeyError: return 0  # here",
        "name of its own",
    ),
    "growing type": (
        "import numpy as np\ndef f(n):\n    t = np.ones(1)\n    for i in range(n): t = t[None]  # here\n    return t",
        "keeps changing",
    ),
    "endless versions": (
        "import numpy as np\ndef f(n, t=np.ones(1)):\n    return f(n - 1, t[None]) if n else 0  # here",
        "without end",
    ),
    "yield on a condition": (
        "def g(n):\n    print(n or (yield))  # here\ndef f(n):\n    return list(g(n))",
        "on its own",
    ),
    "constexpr": ("import msc\n@msc.constexpr\ndef g(n): return n\ndef f(n):\n    return g(n)  # here", "constexpr"),
    "shapes": ("import numpy as np\ndef f(n):\n    return np.ones(3) + np.ones(4)  # here", "ValueError"),
    "syntax": ("x = 1\ndef f(n:  # here", "SyntaxError"),
    "top level": ("def f(n): pass\n1 / 0  # here", "ZeroDivisionError"),
    "exit": ("import sys\nsys.exit(3)  # here", "__main__"),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_a_refusal_is_located_and_explained(tmp_path: Path, name: str) -> None:
    source, words = REFUSALS[name]
    error = errors_of(tmp_path, source)[0]
    assert error.location is not None
    assert (Path(error.location.file).name, error.location.line) == ("model.py", marked_line(source))
    assert words in f"{error.message} {error.help}"


def test_an_error_shows_the_calls_that_led_there(tmp_path: Path) -> None:
    source = """\
    def inner(n):
        return sorted([n, n], key=lambda v: missing)
    def f(n):
        return inner(n)
    """
    (error,) = errors_of(tmp_path, source)
    assert [note.location.line for note in error.notes if note.location] == [2, 4]


@pytest.mark.parametrize(
    ("body", "types"),
    [
        ("x = n\n    if n: x = 'a'\n    return x.missing", ["int", "str"]),
        ("x = np.ones(1)\n    for i in range(n): x = x[None]", ["f64[?]", "f64[?, ?]"]),
    ],
)
def test_types_that_do_not_join_show_both_places(tmp_path: Path, body: str, types: list[str]) -> None:
    notes = errors_of(tmp_path, f"def f(n):\n    {body}\nimport numpy as np")[0].notes
    assert [note.location.line for note in notes if note.location][:2] == [2, 3]
    assert all(note.message.startswith(f"`x` is {name}") for note, name in zip(notes, types))


def test_independent_errors_are_reported_together(tmp_path: Path) -> None:
    source = """\
    def f(n):
        return first if n else second
    def g(n):
        return third
    """
    errors = errors_of(tmp_path, source, "f(int)", "g(int)")
    assert [error.message.split("'")[1] for error in errors] == ["first", "second", "third"]


def test_errors_in_later_statements_are_reported_unless_they_follow_from_the_first(tmp_path: Path) -> None:
    source = """\
    def f(n):
        a = first + n
        b = a.real
        c = second * n
        return b + c
    """
    assert [error.message.split("'")[1] for error in errors_of(tmp_path, source)] == ["first", "second"]


def test_a_missing_export_suggests_the_near_one(tmp_path: Path) -> None:
    (error,) = errors_of(tmp_path, "def predict(n): pass", "predikt(int)")
    assert error.help == "did you mean `predict`?"


@pytest.mark.parametrize(
    "source",
    [
        "\ufeffdef f(n):\r\n\tgröße = n\r\n\treturn 'é', größe\r\n".encode(),
        "# coding: latin-1\ndef f(n):\n    return 'é', n\n".encode("latin-1"),
        b"from sibling_of_model import f\nif __name__ == '__main__':\n    raise SystemExit\n",
    ],
)
def test_files_are_read_as_cpython_reads_them(tmp_path: Path, source: bytes) -> None:
    folder = tmp_path / "with spaces"
    folder.mkdir()
    (folder / "my model.py").write_bytes(source)
    (folder / "sibling_of_model.py").write_text("def f(n):\n    return 'e', n\n")
    search_path = list(sys.path)
    analysis = analyse(folder / "my model.py", ["f(int)"])
    assert str(analysis.exports[0]) == "f(n: int) -> (str, int)"
    assert ("sibling_of_model.py" in analysis.sources) == (b"sibling" in source)
    assert sys.path == search_path
    assert "sibling_of_model" not in sys.modules
