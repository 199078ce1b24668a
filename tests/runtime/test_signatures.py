"""Signatures parse, print and go through JSON unchanged, and bad ones are explained."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from msc.runtime import schema
from msc.runtime.schema_json import export_from_json, export_to_json
from msc.runtime.signatures import SignatureError, parse_signature, parse_types
from tests.runtime.fake_model import STATELESS


@pytest.mark.parametrize(
    "text",
    [
        "f()",
        "net.encode(f32[batch, 784], int)",
        "größe(bool, bool_, bool[n<=512, ?, ?<=3], f64[])",
        "f((int,), (), list[str] | None, {w: f32[n], 'a b': c128}, dict[str, set[int]], bytes)",
    ],
)
def test_a_signature_prints_as_it_was_written(text):
    assert str(parse_signature(text)) == text


def test_other_spellings_mean_the_same():
    assert parse_types("float32, np.int8[2,], (int), tuple[int, str], int | int,") == parse_types(
        "f32, i8[2], int, (int, str), int"
    )


def test_names_of_the_model_are_resolved():
    record = schema.RecordType("Config", ("depth",), (schema.INT,))
    assert parse_types("list[Config]", {"Config": record}.get) == (schema.ListType(record),)


@pytest.mark.parametrize(
    ("text", "reason", "column"),
    [
        ("f(flaot)", "did you mean float", 2),
        ("f(float[3])", r"write f64\[...\]", 2),
        ("f(f32[-1])", "expected a size", 6),
        ("f(f32[n<=m])", "expected a number", 9),
        ("f(f32[3)", "expected ',' or ']'", 7),
        ("f(list)", "type of the items", 2),
        ("f({a: int, a: int})", "given twice", 11),
        ("f(bf16)", "only an array", 2),
        ("f(int) x", "expected the end", 7),
        ("f", r"expected '\('", 1),
        ("(int)", "name of a function", 0),
        (f"f(u8[{'9' * 5000}])", "63 bits", 5),
        ("f(" + "(" * 5000, "nest more than", 34),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_signature_is_explained(text, reason, column):
    with pytest.raises(SignatureError, match=reason) as caught:
        parse_signature(text)
    assert caught.value.column == column


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([*"()[]{},:|?'\"\\ .-²\0", "<=", "f32", "int", "list", "dict", "None", "n", "3"])))
def test_any_text_parses_or_is_refused(pieces):
    try:
        types = parse_types("".join(pieces))
    except SignatureError as error:
        assert 0 <= error.column <= len(error.text)
    else:
        assert parse_types(", ".join(map(str, types))) == types


def test_exports_survive_json():
    assert tuple(export_from_json(export_to_json(export)) for export in STATELESS) == STATELESS
