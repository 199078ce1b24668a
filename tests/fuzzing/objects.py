"""Adds strings, nested containers, classes, exceptions and generators to the functions of `ScalarWriter`."""

from dataclasses import replace

from tests.fuzzing.scalars import ScalarWriter, Scope
from tests.fuzzing.writing import Lines, Sample, block

CALLS = ((3, -7, 0.5, [4, -1, 9], "ab c"), (0, 2, -2.25, [1], ""), (-40, 11, 8.0, [0, 5, 5, -3, 2], "Zé,z z"))


class ObjectWriter(ScalarWriter):
    """What it defines at the top level shares a file with other samples, so those names end in `self.suffix`."""

    result = "a, b, c, x, items, table, s, rows, sorted(seen), cell.value, cell.size()"

    def sample(self) -> Sample:
        self.suffix = self.random.randrange(10**9)
        preamble = (*self.classes(), *self.generator())
        start = f"rows, seen, queue, cell = {{s: [a]}}, {{b}}, deque(items, 4), Cell{self.suffix}(a, None)"
        inner = super().sample()
        return Sample(f"{inner.parameters}, s", f"{inner.types}, str", (start, *inner.body), CALLS, preamble)

    def arithmetic(self, *names: str) -> str:
        a, b, c = (self.pick(*names, *names, str(self.random.randint(1, 5))) for _ in range(3))
        return self.pick(f"({a} * {b} + {c}) % 17", f"{a} - {b}", f"{a} if {b} < {c} else {b}", f"{a} // ({b} % 3)")

    def classes(self) -> Lines:
        fault, cell, twin = (f"{name}{self.suffix}" for name in ("Fault", "Cell", "Twin"))
        return [
            *block(f"class {fault}({self.pick('Exception', 'KeyError', 'ValueError')})", [
                *block("def __init__(self, code)", ["super().__init__(code)", "self.code = code"]),
            ]),
            *block(f"class {cell}", [
                *block("def __init__(self, value, rest)", ["self.value, self.rest = value, rest"]),
                *block("def size(self)", ["return 1 + (self.rest.size() if self.rest else 0)"]),
                *block("def step(self, k)", [f"self.value = {self.arithmetic('self.value', 'k')}", "return k"]),
                *block("def __lt__(self, other)", ["return self.value < other.value"]),
                *block("def __enter__(self)", ["return self.step(1)"]),
                *block("def __exit__(self, kind, error, trace)", ["self.value += 1", "return self.value % 2"]),
                *block("def __iter__(self)", ["yield self.value", "yield from self.rest or ()"]),
            ]),
            *block(f"class {twin}({cell})", [
                *block("def step(self, k)", [
                    *block(f"if k % 5 == {self.pick(0, 1, 2)}", [f"raise {fault}(k)"]),
                    f"return super().step({self.arithmetic('self.value', 'k')})",
                ]),
            ]),
        ]  # fmt: skip

    def generator(self) -> Lines:
        def step() -> Lines:
            give = f"yield {self.arithmetic('n', 'i')}"
            return self.pick(
                [give],
                block(f"if ({self.arithmetic('n', 'i')}) % 2", [self.pick(give, "continue", "break", "return")]),
                block("try", [give]) + block("except ZeroDivisionError", ["yield -1"]),
                [self.pick("yield from range(i)", f"yield from stream{self.suffix}(i - 1)", "n += i")],
            )

        return block(f"def stream{self.suffix}(n)", [*block("for i in range(n)", [*step(), *step()]), "yield n"])

    def integer(self, scope: Scope, depth: int = 2) -> str:
        if depth == 0 or self.chance(0.55):
            return super().integer(scope, depth)
        part = self.integer(scope, depth - 1)
        return self.either(
            lambda: self.pick(f"len({self.text(scope)})", f"s.find({self.text(scope, 0)})", f"ord(s[{part} % 3])"),
            lambda: self.pick("sum({})", "max({}, default=0)", "next(iter({}), 7)").format(self.source(scope)),
            lambda: self.pick(f"cell.step({part})", "cell.size()", "cell.rest.value", f"queue[{part} % 2]"),
            lambda: self.pick(f"rows[{self.text(scope, 0)}][-1]", f"len(seen ^ {{{part}}})", f"items.index({part})"),
            lambda: f"(lambda k, j={part}: k * 2 - j + a)({self.integer(scope, 0)})",
        )

    def text(self, scope: Scope, depth: int = 1) -> str:
        if depth == 0:
            return self.pick("s", "s", "s[:1]", "'z'", "''", "' '")
        inner, number = self.text(scope, depth - 1), self.integer(scope, 0)
        return self.pick(
            f"({inner} + {self.text(scope, 0)})",
            f"{inner}[{number} % 3 :: {self.pick(1, 2, -1)}]",
            f"{inner}.{self.pick('strip()', 'upper()', 'zfill(3)', 'replace(s[-1:], s[:2])')}",
            f"'-'.join({inner}.split())",
            f'f"{{{number}:{self.pick("", "+03d", "<4x")}}}{{{inner}}}"',
            f"({inner} * ({number} % 3))",
        )

    def source(self, scope: Scope, depth: int = 1) -> str:
        number = f"{self.integer(scope, 0)} % 4"
        if depth == 0:
            return self.pick(super().source(scope), f"stream{self.suffix}({number})", "list(queue)", "list(cell)")
        inner = self.source(scope, depth - 1)
        return self.pick(
            inner,
            f"sorted({inner}, key=lambda k: k % 3, reverse={number} > 1)",
            f"[k + {number} for k in {inner} if k != a]",
            f"(k - j for k, j in zip({inner}, {self.source(scope, 0)}))",
            f"itertools.{self.pick('islice({}, 1, 4)', 'accumulate({})', 'chain({}, [b])').format(inner)}",
            f"(len(list(group)) for _, group in itertools.groupby({inner}, lambda k: k % 2))",
        )

    def simple(self, scope: Scope) -> Lines:
        if self.chance(0.35):
            return super().simple(scope)
        value, key = f"{self.integer(scope, 1)} % 41 - 20", self.text(scope, 0)
        made = f"{self.pick('Cell', 'Twin')}{self.suffix}({value}, {self.pick('cell', 'cell', 'cell.rest')})"
        changes = (
            f"rows.setdefault({key}, []).append({value})",
            f"rows[{key}] = {self.pick('items', 'items[1:]', f'list({self.source(scope, 0)})')}",
            f"rows.pop({key}, None)",
            f"seen.{self.pick('add', 'discard', 'remove')}({value})",
            self.pick(f"queue.appendleft({value})", f"queue.rotate({value})", "items.append(queue.pop())"),
            self.pick(f"heapq.heappush(items, {value})", f"bisect.insort(items, {value})", "items.sort()"),
            f"items[1:3] = list({self.source(scope)})[:3]",
            f"print({self.text(scope)}, {value})",
        )
        rebindings = (f"s = {self.text(scope)}[:9]", f"cell = {made}", f"cell = max(cell, {made})")
        return [self.pick(*changes, *rebindings * (0 if scope.in_closure else 2))]

    def compound(self, scope: Scope) -> Lines:
        if self.chance(0.7):
            return super().compound(scope)
        body = self.statements(replace(scope, depth=scope.depth - 1), 2)
        if self.chance(0.5):
            return block("with cell", body)
        return block("try", body) + block(f"except Fault{self.suffix} as error", ["c = error.code % 9"])
