"""A small JSON reader and pretty-printer."""

ESCAPES = {'"': '"', "\\": "\\", "/": "/", "n": "\n", "t": "\t", "r": "\r"}


class ParseError(ValueError):
    def __init__(self, message, position):
        super().__init__(f"{message} at offset {position}")
        self.position = position


class Parser:
    def __init__(self, text):
        self.text = text
        self.pos = 0

    def peek(self):
        while self.pos < len(self.text) and self.text[self.pos].isspace():
            self.pos += 1
        return self.text[self.pos] if self.pos < len(self.text) else None

    def expect(self, char):
        if self.peek() != char:
            raise ParseError(f"expected {char!r}", self.pos)
        self.pos += 1

    def value(self):
        char = self.peek()
        if char is None:
            raise ParseError("unexpected end", self.pos)
        if char == "{":
            return dict(self.sequence("{", "}", self.member))
        if char == "[":
            return list(self.sequence("[", "]", self.value))
        if char == '"':
            return self.string()
        for word, constant in (("true", True), ("false", False), ("null", None)):
            if self.text.startswith(word, self.pos):
                self.pos += len(word)
                return constant
        return self.number()

    def sequence(self, opener, closer, item):
        self.expect(opener)
        while self.peek() != closer:
            yield item()
            if self.peek() != closer:
                self.expect(",")
        self.expect(closer)

    def member(self):
        key = self.string()
        self.expect(":")
        return key, self.value()

    def string(self):
        self.expect('"')
        chars = []
        while (char := self.text[self.pos]) != '"':
            if char == "\\":
                self.pos += 1
                char = ESCAPES[self.text[self.pos]]
            chars.append(char)
            self.pos += 1
        self.pos += 1
        return "".join(chars)

    def number(self):
        start = self.pos
        while self.pos < len(self.text) and self.text[self.pos] in "+-.eE0123456789":
            self.pos += 1
        token = self.text[start : self.pos]
        if not token:
            raise ParseError("expected a value", start)
        return float(token) if any(c in token for c in ".eE") else int(token)


def dump(value, depth=0):
    pad = "  " * (depth + 1)
    if isinstance(value, dict):
        body = ",\n".join(f'{pad}"{k}": {dump(v, depth + 1)}' for k, v in sorted(value.items()))
        return "{\n" + body + "\n" + "  " * depth + "}"
    if isinstance(value, list):
        return "[" + ", ".join(dump(v, depth) for v in value) + "]"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, str):
        return f'"{value}"'
    return "null" if value is None else str(value)


def reformat(text):
    try:
        return dump(Parser(text).value())
    except ParseError as error:
        return f"error: {error} ({error.position})"


CASES = [(reformat, '{"b": [1, 2.5, {"x": null}], "a": "hi\\n", "c": true}'), (reformat, "[1 2]")]
