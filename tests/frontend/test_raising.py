"""What a call raises where CPython's outcome can't be the reference: refusals that depend on the data, and places."""

from pathlib import Path
from textwrap import dedent

import pytest

from msc import engines
from msc.driver import Compilation
from msc.settings import Settings


def compiled(folder: Path, source: str, signature: str = "f(int)"):
    path = folder / "model.py"
    path.write_text(dedent(source))
    compilation = Compilation(path, Settings((signature,)))
    return engines.on_vm(compilation.typed, compilation.exports)["f"]


def test_a_generator_that_is_left_to_clean_up_is_refused(tmp_path: Path) -> None:
    source = """\
    def items():
        try:
            yield 1
        finally:
            print("closed")
    def f(n):
        source = items()
        first = next(source)
        if n:
            source.close()
        return first
    """
    f = compiled(tmp_path, source)
    with pytest.raises(RuntimeError, match="left unfinished"):
        f(0)
    assert f(1) == 1


@pytest.mark.parametrize("guard", ["try: {}\n    except Exception: pass", "with contextlib.suppress(Exception): {}"])
def test_no_handler_hides_a_refusal(tmp_path: Path, guard: str) -> None:
    body = guard.format("setattr(Point(), 'x' * n, 1)")
    f = compiled(tmp_path, f"import contextlib\nclass Point:\n    x = 0\ndef f(n):\n    {body}\n    return n")
    assert f(1) == 1
    with pytest.raises(RuntimeError, match="known only at run time"):
        f(2)


def test_a_shared_library_function_names_the_line_of_each_call(tmp_path: Path) -> None:
    f = compiled(tmp_path, "def f(a, b):\n    x = float(a)\n    return x + float(b)", "f(str, str)")
    for arguments, line in ((("x", "1"), 2), (("1", "x"), 3)):
        with pytest.raises(ValueError, match="could not convert") as raised:
            f(*arguments)
        assert f"model.py:{line}" in " ".join([str(raised.value), *getattr(raised.value, "__notes__", ())])


def test_an_exception_leaves_with_its_latest_text(tmp_path: Path) -> None:
    source = """\
    class Failure(Exception):
        def __str__(self):
            return f"at {6 // self.step}"
    def f(n):
        error = Failure()
        try:
            raise error
        finally:
            error.step = n
    """
    f = compiled(tmp_path, source)
    for n, text in [(2, "at 3"), (0, "<exception str() failed>")]:
        with pytest.raises(Exception) as raised:
            f(n)
        assert (raised.typename, str(raised.value)) == ("Failure", text)


def test_a_defaultdict_without_its_factory_says_so(tmp_path: Path) -> None:
    source = """\
    from collections import defaultdict, deque
    def f(n):
        return defaultdict(lambda: n, {n: 1}), defaultdict(deque, {n: deque([n])})
    """
    own, built_in = compiled(tmp_path, source)(3)
    assert (own, len(built_in[4])) == ({3: 1}, 0)
    with pytest.raises(RuntimeError, match="factory is compiled into the model"):
        own[4]


@pytest.mark.parametrize(
    ("body", "is_kept"),
    [
        ("HISTORY.append((1, x[1:]))", True),
        ("return lambda: x.sum()", True),
        ("HISTORY.append(x.copy())", False),
        ("HISTORY.append(len([x for _ in x]))", False),
    ],
)
def test_an_argument_that_is_kept_as_a_copy_is_warned_of(tmp_path: Path, body: str, is_kept: bool) -> None:
    (path := tmp_path / "model.py").write_text(f"HISTORY = []\ndef f(x):\n    {body}\n")
    warnings = Compilation(path, Settings(("f(f64[n])",))).analysis.warnings
    assert ["kept after the call as a copy" in warning.message for warning in warnings] == [True] * is_kept
