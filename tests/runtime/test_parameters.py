"""Listing, reading, replacing, saving and loading the parameters of a built model."""

import json
import struct

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from safetensors.numpy import load_file, save_file

from msc.runtime.manifest import read_manifest

WEIGHT = 'dense."wéight"'
X = np.eye(2, dtype=np.float32)
OTHER = {WEIGHT: np.full((2, 3), 7, np.float32), "phase": np.array([2.0, 0.0]), "steps": np.array([41])}
pytestmark = pytest.mark.xdist_group("hosted")


def values(library):
    return {name: value.tolist() for name, value in library.__msc__.parameters.items()}


def test_they_are_listed_and_read(library, hosted_folder):
    library.predict(X)
    assert values(library) == {WEIGHT: [[0, 1, 2], [3, 4, 5]], "phase": 1j, "steps": [1]}
    stored = [(each.name, each.dtype, each.shape) for each in read_manifest(hosted_folder).parameters]
    assert stored == [(WEIGHT, "float32", (2, 3)), ("phase", "complex128", ()), ("steps", "int64", (1,))]


def test_a_replaced_one_is_what_the_exports_use(library):
    library.__msc__.parameters[WEIGHT] = weight = np.arange(6, dtype=np.float32).reshape(3, 2).T
    np.testing.assert_array_equal(library.predict(X)[0], weight)


@pytest.mark.parametrize(
    ("change", "kind", "message"),
    [
        ({"stepz": np.array([1])}, KeyError, "stepz"),
        ({"steps": np.array([1.0])}, TypeError, "'steps' is an array of int64, not of float64"),
        ({"steps": np.array([1, 2])}, ValueError, r"'steps' has the shape \(1,\), not \(2,\)"),
    ],
)
def test_a_wrong_value_changes_nothing(library, change, kind, message):
    before = values(library)
    with pytest.raises(kind, match=message):
        library.__msc__.parameters.update({WEIGHT: OTHER[WEIGHT], **change})
    assert values(library) == before


def test_a_saved_file_is_safetensors_and_resumes(library, tmp_path):
    library.predict(X)
    library.__msc__.save_parameters(path := tmp_path / "saved.safetensors")
    stored = {name: value.tolist() for name, value in load_file(path).items()}
    assert stored == values(library) | {"phase": [0, 1]}
    second = library.predict(X)[1]
    library.__msc__.load_parameters(path)
    assert (library.predict(X)[1], list(tmp_path.iterdir())) == (second, [path])


def test_a_file_of_other_writers_loads(library, tmp_path):
    save_file(OTHER, path := tmp_path / "other.safetensors", metadata={"note": 'a "b" \\ \U0001f600'})
    library.__msc__.load_parameters(path)
    assert library.predict(X)[1] == 84
    data = path.read_bytes()
    end = 8 + struct.unpack_from("<Q", data)[0]
    header = json.dumps(json.loads(data[8:end]), indent=1).encode()  # with spaces, and every escape
    path.write_bytes(struct.pack("<Q", len(header)) + header + data[end:])
    library.__msc__.load_parameters(path)
    assert values(library)["steps"] == [41]


@pytest.mark.parametrize(
    ("change", "cut", "message"),
    [
        ({"extra": np.zeros(1)}, None, "the model has no parameter 'extra'"),
        ({"steps": None}, None, "lacks the parameter 'steps'"),
        ({"steps": np.array([1], np.int32)}, None, "'steps' is I32, not I64"),
        ({"steps": np.array([[1]])}, None, r"'steps' has the shape \(1, 1\), not \(1,\)"),
        ({}, -1, "truncated, within 'dense"),
        ({}, 40, "truncated"),
        ({}, 0, "empty"),
    ],
)
def test_a_wrong_file_is_refused_by_name_and_changes_nothing(library, tmp_path, change, cut, message):
    save_file({name: value for name, value in (OTHER | change).items() if value is not None}, path := tmp_path / "file")
    path.write_bytes(path.read_bytes()[:cut])
    before = values(library)
    with pytest.raises(ValueError, match=message):
        library.__msc__.load_parameters(path)
    assert values(library) == before


@settings(max_examples=300, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 260), st.integers(0, 6), st.binary(max_size=3) | st.sampled_from([b'"', b"\\u", b"{", b"9" * 20]))
def test_any_damage_to_a_file_is_refused_or_leaves_it_valid(library, tmp_path, start, length, new):
    save_file(OTHER, path := tmp_path / "file")
    data, before = path.read_bytes(), repr(values(library))
    path.write_bytes(data[:start] + new + data[start + length :])
    try:
        library.__msc__.load_parameters(path)
    except ValueError as error:
        assert str(error).startswith(f"cannot load {path}: ") and repr(values(library)) == before


def test_a_failed_save_leaves_nothing_behind(library, tmp_path):
    (tmp_path / "folder").mkdir()
    with pytest.raises(OSError, match=r"cannot write .*folder"):
        library.__msc__.save_parameters(tmp_path / "folder")
    with pytest.raises(FileNotFoundError, match="cannot read"):
        library.__msc__.load_parameters(tmp_path / "absent")
    assert [path.name for path in tmp_path.iterdir()] == ["folder"]
