"""Format specs and templates that are known only at run time, which reach every branch of the constant ones too."""


def of_int(number, specs):
    return [format(number, spec) for spec in specs]


def of_float(number, specs):
    return [format(number, spec) for spec in specs]


def constant(number, real, text):
    percent = "%c %-4s|%.3d %*d %+.1e %%" % (65 + number, text, number, number, number, real)  # noqa: UP031
    return percent, "{:>{}} {p[0]!r}".format(real, number + 4, p=(text,)), f"{complex(real, number):.1f}"


def cases_of(text):
    return text.lower(), text.title(), text.swapcase()


INT_SPECS = ["", "012,d", "#012_x", "*^+9X", "=8", "n", ".1f", " b"]
FLOAT_SPECS = ["", "#.0f", "z.1f", "012,.2f", "#g", ".3", ".6", "<+12.2E", ".0%", "08"]
CASES = [
    *[(of_int, number, INT_SPECS) for number in (0, -1234567)],
    (of_int, 1, [".2d"]),
    *[(of_float, number, FLOAT_SPECS) for number in (-0.01, 100.0, 250000.0, 1e22, float("inf"))],
    (of_float, 1.0, ["d"]),
    (constant, 3, 2.5, "ab"),
    (cases_of, "ΟΔΟΣ Σ ΑΣ'Σα"),  # noqa: RUF001
]
