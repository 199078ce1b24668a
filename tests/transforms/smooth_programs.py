"""Writes random smooth functions from six floats to one. Their tests read only integers, so no step crosses a kink."""

from tests.fuzzing.writing import Lines, Sample, Writer, block

PREAMBLE = """\
import math
import numpy as np
import msc

class _Box:
    def __init__(self, number, vector, link=None):
        self.number, self.vector, self.link = number, vector, link

def _descend(depth, number, vector):
    if depth <= 0:
        return number, vector
    vector[depth % 6] *= math.cos(number)
    inner, result = _descend(depth - 1, math.sin(number + vector[0]), vector if depth % 2 else np.tanh(vector))
    return inner * 0.5 + vector[1], result
"""
START = (
    "n, i, s, t = len(x), 1, x[0], 0.5",
    "u, v, m = x * 0.9, np.cos(x), np.outer(x, x[::-1]) * 0.3",
    "numbers, vectors, box = [s], [v], _Box(t, u)",
)
END = "return math.sin(s + t * box.number) + np.sin(u) @ np.cos(v * box.vector) + np.sin(m + vectors[-1]).mean()"


class SmoothWriter(Writer):
    def sample(self, depth: int = 2) -> Sample:
        return Sample("x", "f64[n]", (*START, *self.statements(depth, 3 * depth, in_loop=False), END), ())

    def index(self) -> str:
        return self.pick("0", "-2", "i % n", "(i * 5 + 1) % n", "n // 2")

    def window(self) -> str:
        """Of three elements."""
        return self.pick(
            ":3", "1:4", "3:", "::2", "::-2", "i % 3 : i % 3 + 3", "[0, 4, 4]", "np.arange(n) % 2 == i % 2"
        )

    def scalar(self, depth: int = 2) -> str:
        if depth == 0:
            elements = f"{self.pick('u', 'v', 'x')}[{self.index()}]", f"m[{self.index()}, {self.index()}]"
            return self.pick("s", "t", "0.7", "box.number", "numbers[i % len(numbers)]", *elements)
        return self.either(
            lambda: f"{self.pick('math.sin', 'math.tanh', 'np.cos')}({self.scalar(depth - 1)})",
            lambda: f"({self.scalar(depth - 1)} {self.pick('+', '-', '*')} {self.scalar(0)})",
            lambda: f"({self.scalar(depth - 1)} if {self.condition()} else {self.scalar(0)})",
            lambda: f"({self.vector(depth - 1)} @ {self.vector(0)} / n)",
            lambda: f"{self.vector(depth - 1)}[{self.pick(':i % n + 1', self.window())}].{self.pick('mean', 'prod')}()",
        )

    def vector(self, depth: int = 2) -> str:
        if depth == 0:
            views = f"m[{self.index()}]", f"m[:, {self.index()}]", "v[::-1]"
            return self.pick("u", "v", "x", "box.vector", "vectors[i % len(vectors)]", *views)
        return self.either(
            lambda: f"np.{self.pick('sin', 'tanh')}({self.vector(depth - 1)})",
            lambda: (
                f"({self.vector(depth - 1)} {self.pick('+', '-', '*')} {self.pick(self.vector(0), self.scalar(0))})"
            ),
            lambda: f"({self.pick('m', 'm.T', 'np.tril(m)')} @ {self.vector(depth - 1)} / n)",
            lambda: f"np.where(np.arange(n) < i % n, {self.vector(depth - 1)}, {self.vector(0)})",
            lambda: f"np.concatenate(({self.vector(depth - 1)}[{self.window()}], {self.vector(0)}[{self.window()}]))",
            lambda: f"np.{self.pick('roll({}, i)', 'cumsum({} / n)').format(self.vector(depth - 1))}",
            lambda: f"msc.checkpoint(lambda y: np.sin(y * s) * y)({self.vector(depth - 1)})",
        )

    def condition(self) -> str:
        return self.pick("i % 2", "i % 3 == 0", "n % 3 == 0", "n % 5 == 0", "len(numbers) > i % 4")

    def statements(self, depth: int, most: int, in_loop: bool) -> Lines:
        count = self.random.randint(most // 2 + 1, most)
        return [line for _ in range(count) for line in self.statement(depth, in_loop)]

    def statement(self, depth: int, in_loop: bool) -> Lines:
        if depth == 0 or self.chance(0.6):
            return [self.simple()]
        inner, looped = (self.statements(depth - 1, 3, each) for each in (in_loop, True))
        leave = block(f"if {self.condition()}", [self.pick(END, *["break", "continue"] * in_loop)])
        counter = self.fresh("k")
        return self.either(
            lambda: block(f"if {self.condition()}", inner) + block("else", self.statements(depth - 1, 2, in_loop)),
            lambda: block(f"for i in range(n // {self.pick(2, 3)})", looped),
            lambda: [f"{counter} = n", *block(f"while {counter} > 1", [f"{counter} //= 2", "i += 1", *looped])],
            lambda: (
                block("try", [*inner, "s *= u[i * 3]", self.simple()]) + block("except IndexError", [self.simple()])
            ),
            lambda: leave,
        )

    def simple(self) -> str:
        array, update = self.pick("u", "v", "box.vector", "vectors[-1]"), self.pick("=", "+=", "*=")
        return self.either(
            lambda: f"{self.pick('s', 't', 'box.number')} {update} math.sin({self.scalar()})",
            lambda: f"{self.pick('u', 'v', 'box.vector')} = {self.pick(self.vector(0), f'np.sin({self.vector()})')}",
            lambda: f"{array}[{self.index()}] {update} math.sin({self.scalar()})",
            lambda: f"{array}[{self.window()}] {update} np.sin({self.vector()}[{self.window()}])",
            lambda: f"{array}[1:-1] {update} np.sin({array}[2:] - {array}[:-2] * {self.vector(0)}[1:-1])",
            lambda: f"m[{self.pick(':, ', '')}{self.index()}] {update} np.sin({self.vector()})",
            lambda: self.pick(
                "u, v = v, u", "m = np.sin(m @ m.T / n)", "box = _Box(s * t, v, box)", "box = box.link or box"
            ),
            lambda: self.pick(f"numbers.append({self.scalar(1)})", f"vectors.append({self.vector(1)})"),
            lambda: f"t, {self.pick('u', 'v')} = _descend(i % 4, s, {array})",
        )
