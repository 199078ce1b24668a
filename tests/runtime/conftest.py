"""The artifacts that the runtime's tests share, made from fake_model.c and from models/hosted.py."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from msc import engines
from msc.driver import Compilation
from msc.runtime.artifact import write_artifact
from msc.runtime.loading import load
from msc.settings import Settings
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


@pytest.fixture(scope="session")
def hosted():
    return Compilation(Path(__file__).parent / "models" / "hosted.py", Settings())


@pytest.fixture(scope="session")
def hosted_folder(hosted, tmp_path_factory):
    return hosted.write(tmp_path_factory.mktemp("hosted") / "hosted")


@pytest.fixture
def library(hosted, hosted_folder):
    """With the model's own functions connected."""
    loaded = load(hosted_folder)
    loaded.__msc__.connect(**hosted.analysis.callbacks)
    return loaded


@pytest.fixture(params=["python", "vm", "native"])
def model(request, hosted):
    if request.param == "vm":
        return SimpleNamespace(**engines.on_vm(hosted.typed, hosted.exports))
    return hosted.analysis.python_module if request.param == "python" else request.getfixturevalue("library")
