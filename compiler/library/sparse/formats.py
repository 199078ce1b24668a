"""The classes that stand in for SciPy's."""

STAND_INS: dict[type, type] = {}
