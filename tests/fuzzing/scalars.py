"""Writes random functions of ints, floats, a list and a dict, with every kind of control flow. They always end."""

from dataclasses import dataclass, replace

from tests.fuzzing.writing import Lines, Sample, Writer, block

CALLS = ((3, -7, 0.5, [4, -1, 9]), (0, 2, -2.25, [1]), (-40, 11, 8.0, [0, 5, 5, -3, 2]))


@dataclass(frozen=True)
class Scope:
    depth: int
    ints: tuple[str, ...] = ("a", "b", "c")
    functions: tuple[str, ...] = ()
    in_loop: bool = False
    in_closure: bool = False
    may_jump: bool = True


class ScalarWriter(Writer):
    result = "a, b, c, x, items, table"

    def sample(self) -> Sample:
        scope, body = Scope(depth=2), ["c, table = 1, {0: a, 1: b}"]
        for _ in range(self.pick(0, 1, 1, 2)):
            name = self.fresh("g")
            body += self.closure(name, scope)
            scope = replace(scope, functions=(*scope.functions, name))
        body += [*self.statements(scope, 4), f"return {self.result}"]
        return Sample("a, b, x, items", "int, int, float, list[int]", tuple(body), CALLS)

    def closure(self, name: str, scope: Scope) -> Lines:
        inner = replace(scope, depth=1, ints=(*scope.ints, "k"), in_closure=True)
        again = self.pick("0", f"{name}(k - 1)", f"{name}(k - 1) - {name}(k - 2)")
        body = ["nonlocal a, b, c, x", *block("if k <= 0", [f"return {self.integer(inner, 0)}"])]
        body += [*self.statements(inner, 1), f"return ({self.integer(inner, 1)} + {again}) % 101"]
        return block(f"def {name}(k)", body)

    def integer(self, scope: Scope, depth: int = 2) -> str:
        if depth == 0:
            return self.pick(*scope.ints, *scope.ints, str(self.random.randint(-3, 9)), "len(items)")

        def part() -> str:
            return self.integer(scope, self.random.randrange(depth))

        return self.either(
            lambda: f"({part()} {self.pick('+', '-', '*')} {part()})",
            lambda: f"({part()} {self.pick('+', '-', '&', '|', '^', 'and', 'or')} {part()})",
            lambda: f"({part()} {self.pick('//', '%')} {self.pick('2', '3', '-4', part())})",
            lambda: f"({part()} {self.pick('<<', '>>')} ({part()} % 4))",
            lambda: f"{self.pick('min', 'max')}({part()}, {part()})",
            lambda: f"{self.pick('abs', '-', '~')}({part()})",
            lambda: f"({part()} if {self.condition(scope, depth - 1)} else {part()})",
            lambda: self.pick(f"items[{part()} % 3 - 1]", f"sum(items[{part()} :])", "int(x)"),
            lambda: self.pick(f"table.get({part()} % 4, {part()})", f"table[{part()} % 3]"),
            lambda: f"{self.pick(*scope.functions, 'abs')}({part()} % 4)",
        )

    def condition(self, scope: Scope, depth: int = 1) -> str:
        a, b, c = (self.integer(scope, self.random.randint(0, depth)) for _ in range(3))
        order = self.pick("<", "<=", ">", ">=", "==", "!=")
        simple = self.pick(f"{a} {order} {b}", f"{a} {order} {b} < {c}", f"{a} % 2", f"x {order} {a}", f"{a} in table")
        if depth and self.chance(0.3):
            return f"{simple} {self.pick('and', 'or', 'and not')} {self.condition(scope, 0)}"
        return simple

    def source(self, scope: Scope) -> str:
        """Something to loop over, which gives ints."""
        bound = f"{self.integer(scope, 1)} % 6"
        return self.pick("range(3)", f"range({bound})", f"range({bound}, -2, -2)", "items[:4]", "list(table)")

    def statements(self, scope: Scope, count: int) -> Lines:
        lines = []
        for _ in range(count):
            lines += self.compound(scope) if scope.depth and self.chance(0.55) else self.simple(scope)
        return lines

    def simple(self, scope: Scope) -> Lines:
        target, value = self.pick("a", "b", "c"), f"{self.integer(scope)} % 201 - 100"
        key = f"{self.integer(scope, 0)} % 4"
        return self.pick(
            [f"{target} = {value}"],
            [f"{target} {self.pick('+=', '-=', '^=')} {value}"],
            [f"a, b = b, {value}"],
            [f"x = (x * {self.pick(0.5, -1.25)} + {self.integer(scope, 1)}) % 64.0"],
            [self.pick(f"items.append({value})", f"items[{key} - 2] = {value}", f"{target} = items.pop()")],
            [self.pick(f"table[{key}] = {value}", f"table.pop({key}, 0)", f"table[{key}] += 1")],
            self.jump(scope) if scope.may_jump else ["c += 1"],
            self.jump(scope) if scope.may_jump else ["items.reverse()"],
        )

    def jump(self, scope: Scope) -> Lines:
        jumps = [f"return {'c' if scope.in_closure else self.result}", "raise ValueError(c)"]
        return block(f"if {self.condition(scope)}", [self.pick(*jumps, *["break", "continue"] * 3 * scope.in_loop)])

    def compound(self, scope: Scope) -> Lines:
        inner = replace(scope, depth=scope.depth - 1)

        def suite(head: str, **changes) -> Lines:
            return block(head, self.statements(replace(inner, **changes), self.pick(1, 2)))

        def otherwise() -> Lines:
            return suite("else") if self.chance(0.4) else []

        def counted() -> Lines:
            name, source = self.fresh("i"), self.source(scope)
            return suite(f"for {name} in {source}", in_loop=True, ints=(*scope.ints, name)) + otherwise()

        def conditional() -> Lines:
            fuel = self.fresh("fuel")
            head = f"while ({fuel} := {fuel} - 1) and ({self.condition(scope)})"
            return [f"{fuel} = 5", *suite(head, in_loop=True), *otherwise()]

        def guarded() -> Lines:
            caught = self.pick("Exception", "LookupError", "(ValueError, ZeroDivisionError)")
            lines = suite("try") + suite(f"except {caught}") + otherwise()
            return lines + (suite("finally", may_jump=False) if self.chance(0.3) else [])

        return self.either(lambda: suite(f"if {self.condition(scope)}") + otherwise(), counted, conditional, guarded)
