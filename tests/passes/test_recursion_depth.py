"""Tail calls use no depth, wherever the passes take them."""

from msc import engines

SOURCE = """
def deep(n): return 0 if n == 0 else 1 + deep(n - 1)
def via(n): return deep(n)
def even(k, n): return via(n) if k == 0 else odd(k - 1, n)
def odd(k, n): return even(k - 1, n)
def f(n): return 2 * even(1500, n)
"""


def fits(function, n):
    try:
        return function(n) == 2 * n
    except RecursionError:
        return False


def test_the_limit_is_met_at_the_same_depth_on_every_engine(compiled, tmp_path):
    compilation = compiled("int", SOURCE)
    exports = compilation.exports
    on_vm = [engines.on_vm(module, exports) for module in (compilation.typed, compilation.kernels)]
    native = engines.in_library(compilation.write(tmp_path / "built"), exports)
    typed, *others = [[fits(engine["f"], n) for n in range(998, 1003)] for engine in (*on_vm, native)]
    assert (typed[0], typed[-1]) == (True, False)
    assert others == [typed, typed]
