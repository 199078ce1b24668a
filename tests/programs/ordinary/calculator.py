from collections import namedtuple

Token = namedtuple("Token", "kind text")


def tokenize(source):
    i = 0
    while i < len(source):
        c = source[i]
        if c.isspace():
            i += 1
        elif c.isdigit() or c == ".":
            start = i
            while i < len(source) and (source[i].isdigit() or source[i] == "."):
                i += 1
            yield Token("number", source[start:i])
        elif c in "+-*/()":
            yield Token("op", c)
            i += 1
        else:
            raise SyntaxError(f"unexpected {c!r} at {i}")
    yield Token("end", "")


class Parser:
    def __init__(self, source):
        self.tokens = list(tokenize(source))
        self.pos = 0

    def take(self):
        self.pos += 1
        return self.tokens[self.pos - 1]

    def expression(self):
        value = self.term()
        while self.tokens[self.pos].text in ("+", "-"):
            value = value + self.term() if self.take().text == "+" else value - self.term()
        return value

    def term(self):
        value = self.factor()
        while self.tokens[self.pos].text in ("*", "/"):
            if self.take().text == "*":
                value *= self.factor()
            else:
                value /= self.factor()
        return value

    def factor(self):
        kind, text = self.take()
        if kind == "number":
            return float(text)
        if text == "-":
            return -self.factor()
        if text == "(":
            value = self.expression()
            assert self.take().text == ")", "missing bracket"
            return value
        raise SyntaxError("unexpected %s" % (text or kind))


def calculate(source):
    return Parser(source).expression()


CASES = [(calculate, "1.5 + 2 * (3 - -4) / 7"), (calculate, "2 $ 3"), (calculate, "1 +"), (calculate, "1/0")]
