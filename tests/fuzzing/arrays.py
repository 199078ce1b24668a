"""Writes random functions of arrays that view, overwrite, broadcast, reduce and multiply each other.

Elements are small whole numbers, so that no order of summation changes a result. A shape is a tuple of sizes as source
text: `n` or `m`, perhaps with one of the suffixes in `CUTS`.
"""

from dataclasses import dataclass, replace

import numpy as np

from tests.fuzzing.writing import Lines, Sample, Writer, block

Shape = tuple[str, ...]

ARGUMENTS = {"A": ("n", "m"), "B": ("m", "n"), "S": ("n", "n"), "u": ("n",), "v": ("m",)}
# The slices that leave so much of an axis of size `#`.
CUTS = {
    "": (":", ":", ":", "::-1"),
    " - 1": ("1:", ":-1", "1:", ":-1", ":0:-1", "-2::-1"),
    " // 2": ("1::2", ": # // 2", "# - # // 2 :", "-2::-2"),
}


@dataclass(frozen=True)
class Scope:
    depth: int
    arrays: dict[str, Shape]
    counters: tuple[str, ...] = ()  # Each starts with the size that it stays below.


class ArrayWriter(Writer):
    def sample(self) -> Sample:
        small = self.pick((2, 2), (2, 7), (6, 3), (5, 8), (9, 17))
        sizes = [small, (self.pick(16, 19, 37, 70), self.pick(3, 32, 45, 130))]  # Enough to fill vectors and tiles.
        spelling = self.pick({"n": "?", "m": "?"}, {"n": "n", "m": "m"}, {"n": "n", "m": "m"}, None)
        if spelling is None:
            sizes = [self.pick(*sizes)]
            spelling = dict(zip("nm", map(str, sizes[0])))
        dtype = self.pick("float64", "float64", "int64")
        types = ", ".join(f"{dtype}[{', '.join(spelling[size] for size in shape)}]" for shape in ARGUMENTS.values())
        scope = Scope(2, dict(ARGUMENTS))
        body = ["n, m = A.shape", "s = u[0]", *self.statements(scope, 5)]
        kept = [name for name in scope.arrays if name not in ARGUMENTS and self.chance(0.6)]
        body.append(f"return {', '.join(['s', *kept, self.array(scope, self.shape(), 1)])}")
        return Sample(", ".join(ARGUMENTS), types, tuple(body), tuple(self.arguments(*pair, dtype) for pair in sizes))

    def arguments(self, n: int, m: int, dtype: str) -> tuple[np.ndarray, ...]:
        numbers = np.random.default_rng(self.random.getrandbits(32))
        shapes = [[n if size == "n" else m for size in shape] for shape in ARGUMENTS.values()]
        return tuple(numbers.integers(-3, 4, shape).astype(dtype) for shape in shapes)

    def size(self) -> str:
        return self.pick("n", "m") + self.pick("", "", "", " - 1", " - 1", " // 2")

    def shape(self) -> Shape:
        first = self.size()
        return self.pick((first,), (first, "n" + self.size()[1:]), ("n" + first[1:], self.size()))

    def index(self, scope: Scope, size: str) -> str:
        i = self.pick("0", *[name for name in scope.counters if name[0] == size] * 5)
        return self.pick(i, i, i, i, f"{i} - 1", f"{size} - 1 - {i}", f"({i} + 1) % {size}", f"{i} // 2")

    def view(self, scope: Scope, shape: Shape) -> str:
        """An expression that shares memory with a variable."""
        name, axes = self.pick(*scope.arrays.items(), *list(scope.arrays.items())[len(ARGUMENTS) :])
        if len(axes) == 2 and self.chance(0.3):
            name, axes = f"{name}.T", axes[::-1]
        wanted, keys = list(shape), []
        for axis in axes:
            if wanted and wanted[0][0] == axis:
                keys.append(self.pick(*CUTS[wanted.pop(0)[1:]]).replace("#", axis))
            else:
                keys.append(self.index(scope, axis))
        if wanted:
            return self.view(scope, shape)
        return name if set(keys) == {":"} else f"{name}[{', '.join(keys)}]"

    def scalar(self, scope: Scope, depth: int) -> str:
        if depth == 0:
            return self.pick("s", "2", *[self.view(scope, ())] * 4)
        size = self.size()
        return self.either(
            lambda: f"({self.scalar(scope, depth - 1)} {self.pick('+', '-', '*')} {self.view(scope, ())})",
            lambda: f"({self.view(scope, ())} {self.pick('+', '-', '*')} {self.scalar(scope, depth - 1)})",
            lambda: f"{self.array(scope, self.shape(), depth - 1)}.{self.pick('sum', 'sum', 'max', 'min')}()",
            lambda: f"({self.array(scope, (size,), depth - 1)} @ {self.view(scope, (size,))})",
        )

    def operand(self, scope: Scope, shape: Shape, depth: int) -> str:
        """Something that broadcasts to `shape`."""
        return self.either(
            *[lambda: self.array(scope, shape, depth)] * 3,
            lambda: self.scalar(scope, depth),
            lambda: self.array(scope, shape[-1:], depth),
            lambda: self.array(scope, shape[:1], depth) + "[:, None]" * (len(shape) - 1),
        )

    def array(self, scope: Scope, shape: Shape, depth: int) -> str:
        if depth == 0:
            return self.view(scope, shape)
        inner, axis = "n" + self.size()[1:], self.random.randrange(len(shape))

        def part(*sizes: str) -> str:
            return self.array(scope, sizes or shape, self.random.randrange(depth))

        def other() -> str:
            return self.operand(scope, shape, self.random.randrange(depth))

        def across() -> str:
            if len(shape) == 2:
                return f"np.outer({part(shape[0])}, {part(shape[1])})"
            reduction = self.pick("sum", "sum", "max", "min")
            return self.pick(f"{part(inner, *shape)}.{reduction}(axis=0)", f"{part(*shape, inner)}.{reduction}(axis=1)")

        return self.either(
            *[lambda: f"({part()} {self.pick('+', '-', '*')} {other()})"] * 3,
            *[lambda: f"({part(*shape[:-1], inner)} @ {part(inner, shape[-1])})"] * 2,
            *[across] * 2,
            lambda: self.pick(f"np.maximum({part()}, {other()})", f"np.where({part()} > 0, {other()}, {other()})"),
            lambda: self.pick(f"{part()}.copy()", f"np.zeros_like({part()})", f"{part(*shape[::-1])}.T"),
            lambda: self.pick(f"np.cumsum({part()}, axis={axis})", f"np.roll({part()}, 1, axis={axis})"),
            lambda: self.pick(
                f"np.concatenate([{part()}[1:], {part()}[:1]])",
                f"{part()}[np.arange({shape[0]}) // 2]",
                f"{part(*shape[::-1])}.copy().reshape({', '.join(shape)})",
            ),
        )

    def statements(self, scope: Scope, count: int) -> Lines:
        lines = []
        for _ in range(count):
            lines += self.compound(scope) if scope.depth and self.chance(0.3) else [self.simple(scope)]
        return lines

    def simple(self, scope: Scope) -> str:
        shape, depth, assign = self.shape(), self.pick(0, 1, 1, 2), self.pick("=", "=", "+=", "-=")
        name, whole = self.pick(*scope.arrays.items())

        def define() -> str:
            value, fresh = self.array(scope, whole, depth), self.fresh("t")
            scope.arrays[fresh] = whole
            return f"{fresh} = {value}"

        def overwrite() -> str:
            return f"{self.view(scope, shape)}[...] {assign} {self.operand(scope, shape, depth)}"

        def set_element() -> str:
            return f"{self.view(scope, ())} {assign} {self.scalar(scope, min(depth, 1))}"

        return self.either(
            *[define, overwrite] * 3,
            *[set_element] * (1 + 4 * len(scope.counters)),
            *[lambda: f"{name} {assign} {self.array(scope, whole, depth)}"] * 2,
            lambda: f"s {assign} {self.view(scope, ())} + {self.scalar(scope, min(depth, 1))}",
            lambda: self.pick(
                f"{name}[{self.view(scope, whole)} > 0] {assign} 1",
                f"np.add({self.view(scope, shape)}, {self.operand(scope, shape, 0)}, out={self.view(scope, shape)})",
            ),
        )

    def compound(self, scope: Scope) -> Lines:
        def suite(head: str, *counters: str) -> Lines:
            inner = replace(scope, depth=scope.depth - 1, arrays=dict(scope.arrays), counters=scope.counters + counters)
            return block(head, self.statements(inner, self.pick(1, 1, 2, 3)))

        def loop() -> Lines:
            size = self.pick("n", "m")
            counter, span = self.fresh(size), self.pick(size, size, f"1, {size}", f"{size} - 1, -1, -1", "2")
            return suite(f"for {counter} in range({span})", counter)

        return self.either(loop, loop, loop, lambda: suite(f"if {self.view(scope, ())} > 0") + suite("else"))
