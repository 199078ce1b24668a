"""The rarer methods of text, its templates, and its conversions."""

from collections import OrderedDict, defaultdict, namedtuple

import numpy as np

Point = namedtuple("Point", "x y")
SWAP = str.maketrans({"a": "<a>", "b": None, "c": 100})


def classes(s):
    return s.casefold(), s.swapcase(), s.istitle(), s.isprintable(), s.isidentifier(), s.expandtabs(4)


def translated(s, old, new):
    return s.translate(SWAP), s.translate(str.maketrans(old, new, "!"))


def hexadecimal(s):
    return bytes.fromhex(s).hex(":")


def templates(n, x, key):
    table = {key: n}
    fields = "{0.x:>{1}} {2[0]:.{digits}f}".format(Point(n, x), n, [x], digits=2)
    return fields, "{k}!".format_map(table), "%(k)03d" % table


def significant(xs, count):
    return [f"{x:.{count}}" for x in xs]


def containers(n):
    counts = defaultdict(int)
    counts[n] += 1
    return f"{counts} {OrderedDict(counts)} {frozenset(counts)} {n + 230:>3c} {chr(n + 230)!a}"


def literals(texts):
    values = []
    for text in texts:
        try:
            values.append(str(int(text, 0)))
        except ValueError as error:
            values.append("{}".format(error))
    return values


def complex_text(z):
    return str(z), repr(z), f"{z}"


def reals(texts):
    return [repr(float(text)) for text in texts]


HARD_TO_ROUND = ["9007199254740993", "9007199254740993.0000000000000000001", "2.4703282292062328e-324", "1e23"]
FLOATS = [0.0, 1.0, 12.0, 100.0, 99.96, 1234.5, 1e-5, -0.25, float("inf")]


def grown_and_branched(piece, count):
    text, earlier = "", []
    for at in range(count):
        text += piece
        if at % 40 == 0:
            earlier += [text, text + str(at)]
    return text + text, earlier


CASES = [
    (grown_and_branched, "añb", 130),
    *[(classes, s) for s in ("Straße Één", "a_1", "1\tb\n\tc", "")],
    (translated, "abc xyz!", "xy", "12"),
    (translated, "abc", "xy", "1"),
    *[(hexadecimal, s) for s in ("00 fFa1", "a 1", "+1")],
    (templates, 4, 2.345, "k"),
    (templates, 4, 2.345, "j"),
    *[(significant, FLOATS, count) for count in (0, 3)],
    (containers, 3),
    (complex_text, np.complex64(0.1 - 2j)),
    (complex_text, 1e20 + 0.5j),
    (reals, HARD_TO_ROUND + [" -1_0.2_5E+0_1", "-.0", "5.", "1e400", "1e-99999999999999999999", "-Infinity"]),
    *[(reals, [text]) for text in ("1e", ".", "1_.0", "0x1p3")],
    (literals, ["0x1F", "-0b1_1", "0o17", "12", "0", "0_0", "012", "0x"]),
]
