"""Text and bytes that are known only at run time."""


def searching(s, part):
    return s.find(part), s.rfind(part), s.count(part), part in s, s.startswith(part), s.endswith(("d", part)), s < part


def cutting(s):
    return (
        s[1],
        s[-3:],
        s[::-1],
        s.strip(),
        s.split(),
        s.split("l", 1),
        s.rsplit(None, 1),
        s.partition("o"),
        s.replace("l", "[]"),
    )


def cases(s):
    return s.upper(), s.lower(), s.title(), [c.isalpha() for c in s], s.isdigit(), s.center(15, "*"), repr(s)


def caesar(s, shift):
    out = ""
    for c in s:
        out += chr((ord(c) - ord("a") + shift) % 26 + ord("a")) if "a" <= c <= "z" else c
    return out


def formats(n, x, name):
    print(f"{n:5d}|{n:<+5}|{n:#06x}|{n * 1000:,}|{x:.2f}|{x:10.3e}|{x:.1%}|{x}|{name!r:>8}|{name:.2}")
    print("{} and {k:^7}".format(n, k=name), "%-4d|%6.1f|%s%%" % (n, x, name), hex(n), sep=";", end="!\n")
    print([n, n], (x,), {name: n}, None if n > 0 else n, n > 0, complex(x, n))


def table_rows(xs, width):
    print(*xs, sep=", ")
    return [f"{x:>{width}}|{x / 3:{width}.{width - 3}f}" for x in xs]


def parsing(s):
    return int(s), int(s, 16), float(s + ".25e2")


def binary(raw, s):
    return raw[0], raw[1:] + s.encode(), bytes([b ^ 1 for b in raw]), raw.decode(), raw.split(b","), repr(raw)


def int_prints_as_int(n):
    total = 0
    for i in range(n):
        total += i / 2
    return str(total)


CASES = [
    (searching, "hello world", "l"),
    (searching, "hello", ""),
    (cutting, "  héllo wörld\t"),
    (cutting, "x"),
    (cases, "it's 4 You"),
    (cases, "Straße\n€"),
    (caesar, "attack at dawn", 13),
    (formats, 42, 0.125, "ada"),
    (formats, -7, -1234.5, "é"),
    (parsing, "-1_0"),
    (parsing, "1x"),
    (table_rows, [1, 20], 5),
    (binary, b"a,b\n", "é"),
    (binary, b"\xff", ""),
    (int_prints_as_int, 0),
    (int_prints_as_int, 3),
]
