"""The artifacts that the runtime's tests share, made from fake_model.c."""

import pytest

from msc.runtime.artifact import write_artifact
from msc.runtime.loading import load
from tests.runtime.fake_model import stateful_program, stateless_program


@pytest.fixture(scope="session")
def stateless_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stateless") / "fake"
    write_artifact(folder, stateless_program())
    return folder


@pytest.fixture(scope="session")
def stateful_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stateful") / "fake"
    write_artifact(folder, stateful_program())
    return folder


@pytest.fixture
def fake(stateless_folder):
    return load(stateless_folder)


@pytest.fixture
def stateful(stateful_folder):
    return load(stateful_folder)
