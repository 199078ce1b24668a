"""What is static stays static: the IR holds no more than the program needs."""

import gc
import weakref
from collections import Counter
from pathlib import Path
from textwrap import dedent

from msc.compiler.frontend.analysis import analyse
from msc.compiler.ir.nodes import Module
from msc.compiler.ir.verifier import verify


def typed(folder: Path, source: str, export: str) -> Module:
    (folder / "model.py").write_text(dedent(source))
    module = analyse(folder / "model.py", [export]).module
    verify(module)
    return module


def counts(module: Module) -> Counter[str]:
    return Counter(op.primitive.name for op in module.walk())


def test_objects_closures_and_short_lists_dissolve(tmp_path: Path) -> None:
    source = """
    class Mean:
        def __init__(self):
            self.total, self.count = 0.0, 0
    def f(x):
        mean, limits = Mean(), {"low": [0.0]}
        def add(v):
            mean.total += v
            mean.count += 1
        for v in x:
            if v > limits["low"][0]:
                add(v)
        return mean.total, mean.count
    """
    found = counts(typed(tmp_path, source, "f(f64[n])"))
    assert (found["for"], found["record"], found["alloc"], found["call"]) == (1, 0, 0, 0)


def test_a_loop_carries_only_what_changes(tmp_path: Path) -> None:
    source = """
    def f(x, steps):
        for _ in range(steps):
            temporary = x * 2
            x = temporary + 1
        return x
    """
    (loop,) = (op for op in typed(tmp_path, source, "f(f64[m, n], int)").walk() if op.primitive.name == "for")
    assert [str(result.type) for result in loop.results if str(result.type) != "bool"] == ["ref<f64>"]


def test_a_loop_is_unrolled_only_for_a_static_element(tmp_path: Path) -> None:
    source = """
    import numpy as np
    W = {f"w{i}": np.ones(i + 1) for i in range(12)}
    def f(x):
        for i in range(12):
            x += W[f"w{i}"].sum()
        for i in range(12):
            x += i
        return x
    """
    found = counts(typed(tmp_path, source, "f(f64)"))
    assert (found["reduce"], found["for"], found["record"]) == (12, 1, 0)


def test_recursion_has_one_version_for_each_type(tmp_path: Path) -> None:
    module = typed(tmp_path, "def f(n):\n    return n if n < 2 else f(n - 1) + f(n - 2)", "f(int)")
    assert [function.recursive for function in module.functions.values()] == [False, True]


def test_equal_calls_are_analysed_once_when_they_abound(tmp_path: Path) -> None:
    source = "def f0(x): return x * x + 1\n" + "".join(f"def f{n + 1}(x): return f{n}(f{n}(x))\n" for n in range(16))
    assert 0 < counts(typed(tmp_path, source, "f16(f32[n])"))["multiply"] < 1000


def test_nothing_of_a_compilation_outlives_it(tmp_path: Path) -> None:
    module = typed(tmp_path, "import numpy as np\nW = np.ones(4096)\ndef f(x): return x * W", "f(f64[4096])")
    remains = [weakref.ref(module), *(weakref.ref(array) for array in module.globals.values())]
    assert len(remains) == 2
    del module
    gc.collect()
    assert [each() for each in remains] == [None, None]


def test_tables_that_are_laid_out_alike_share_their_code(tmp_path: Path) -> None:
    def source(tables: int) -> str:
        return f"def f(n):\n    return {' + '.join(['len({i * i for i in range(n)})'] * tables)}"

    assert len(typed(tmp_path, source(4), "f(int)").functions) == len(typed(tmp_path, source(1), "f(int)").functions)


def test_a_recursive_helper_keeps_the_types_of_its_callers_apart(tmp_path: Path) -> None:
    source = """
    def repeated(item, n):
        return [item] + repeated(item, n - 1) if n else []
    def f(n):
        return repeated(n, n), repeated(str(n), n)
    """
    (tmp_path / "model.py").write_text(dedent(source))
    (export,) = analyse(tmp_path / "model.py", ["f(int)"]).exports
    assert str(export.result) == "(list[int], list[str])"
