"""One artifact as threads and as processes: its parameters, its host, and its faults."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

import msc
from msc.runtime.manifest import read_manifest
from tests.runtime.c_programs import STRICT, run
from tests.sharding import jobs
from tests.sharding.jobs import BATCH, X
from tests.sharding.launching import OWN_RANK, collectives, compiled, launch, mpiexec, on_processes

pytestmark = pytest.mark.xdist_group("ranks")
MODEL = Path(__file__).with_name("model.py")


@pytest.fixture(scope="module")
def artifacts(tmp_path_factory):
    folder, builds = tmp_path_factory.mktemp("ranks"), {ranks: compiled(MODEL, ranks) for ranks in (1, 2, 4)}
    assert collectives(builds[4].optimized, "step") == {"all_reduce": 1}
    return {ranks: build.write(folder / f"on{ranks}") for ranks, build in builds.items()}


def test_each_rank_holds_its_share_of_the_parameters_and_their_momenta(artifacts):
    whole = sum(each.bytes for each in read_manifest(artifacts[1]).globals)
    assert whole > 4 * 8 * 90 * 8
    for ranks in (2, 4):
        shares = read_manifest(artifacts[ranks]).weight_bytes
        assert len(shares) == ranks and max(shares) < 1.1 * whole / ranks


def test_parameters_that_are_only_read_can_be_replaced(artifacts):
    whole, four, ids = msc.load(artifacts[1]), msc.load(artifacts[4]), np.array([40, 0, 11, 21])
    before = four.look_up(ids)
    np.testing.assert_allclose(before, whole.look_up(ids), atol=1e-6)
    for model in (whole, four):
        parameters = model.__msc__.parameters
        parameters.update({name: -parameters[name] for name in parameters if name.startswith("frozen")})
    np.testing.assert_allclose(four.look_up(ids), whole.look_up(ids), atol=1e-6)
    assert not np.allclose(four.look_up(ids), before)


def test_a_checkpoint_loads_at_another_rank_count(artifacts, tmp_path):
    first, second, third = (tmp_path / f"{name}.safetensors" for name in "abc")
    whole, four = msc.load(artifacts[1]), msc.load(artifacts[4])
    for model in (whole, four):
        model.__msc__.parameters["net.down"] = 2 * model.__msc__.parameters["net.down"]
    assert four.step(BATCH) == pytest.approx(whole.step(BATCH))
    four.__msc__.save_parameters(first)
    expected = whole.step(BATCH)
    whole.__msc__.save_parameters(third)
    for loss, up in on_processes(2, jobs.resume, artifacts[2], first, second):
        assert loss == pytest.approx(expected)
        np.testing.assert_allclose(up, whole.__msc__.parameters["net.up"])
    for name, array in load_file(third).items():
        np.testing.assert_allclose(load_file(second)[name], array, atol=1e-14)


def test_threads_reach_the_host_once(artifacts, capsys):
    asked = []
    model = msc.load(artifacts[4])
    model.__msc__.connect(ask=lambda total: asked.append(total) or np.array([total, 1.0]))
    np.testing.assert_allclose(model.talk(np.ones((5, 3))), [15, 1])
    assert asked == [15] and capsys.readouterr().out == "total 15.0\n"
    np.testing.assert_allclose(model.pullback(X)[1](np.ones(3))[0], np.exp(X))
    np.testing.assert_allclose(model.centred(X, 0), X - X.mean(axis=0), atol=1e-15)
    model.__msc__.connect(ask=lambda total: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        model.talk(X)
    with pytest.raises(KeyError, match="told to"):
        model.centred(X, 1)


def test_processes_share_the_first_ones_host_and_may_keep_their_parts(artifacts):
    done, results = launch(2, jobs.host, artifacts[2])
    assert done.returncode == 0 and done.stdout.count("total") == 1, done.stderr
    for (answer, _, (gradient,), part), expected in zip(results, np.array_split(X - X.mean(axis=0), 2), strict=True):
        np.testing.assert_allclose(answer, [X.sum(), results[0][1]])
        np.testing.assert_allclose(gradient, np.exp(X))
        np.testing.assert_allclose(part, expected, atol=1e-15)


def test_faults_stop_every_rank_with_the_reason(artifacts):
    first, second = on_processes(2, jobs.faults, artifacts[2])
    assert second["raises"] == "KeyError: 'told to'"
    assert first["raises"].startswith("RuntimeError: rank 1 raised KeyError at model.py:") and "told" in first["raises"]
    assert first["exits"] == "RuntimeError: rank 1 has exited without making this call"
    for faults in (first, second):
        assert "different branches: rank 0 is at a collective on line" in faults["branches"]
        assert "ranks 0 and 1 differ in the export that they call or in its arguments" in faults["arguments"]
        assert faults["parts"].startswith("ValueError: this process has passed")
        assert faults["afterwards"] is None


def test_the_death_of_a_rank_ends_the_others(artifacts):
    done, results = launch(2, jobs.dies, artifacts[2])
    assert done.returncode != 0 and not results


def test_a_process_that_ends_before_loading_is_not_waited_for(artifacts, monkeypatch):
    monkeypatch.setenv("MSC_START_SECONDS", "1")
    script = f"import os, sys, msc\nif {OWN_RANK}: sys.exit()\nmsc.load({str(artifacts[2])!r})"
    done = mpiexec(2, sys.executable, "-c", script)
    assert done.returncode != 0
    assert "has not loaded the model in 1 s" in done.stderr or 'without calling "init"' in done.stderr


def test_the_wrong_number_of_processes(artifacts):
    done, results = launch(3, jobs.host, artifacts[2])
    assert done.returncode != 0 and not results
    assert "split over 2 ranks, but was started as 3 processes" in done.stderr


def test_from_c_with_no_link_to_mpi(artifacts, tmp_path):
    folder, program = artifacts[2], tmp_path / "example"
    run("cc", "-std=c99", *STRICT, "example.c", "-L.", "-lmodel", f"-Wl,-rpath,{folder}", "-o", program, cwd=folder)
    done = mpiexec(2, "sh", "-c", 'exec "$0" > "$0.$$.out"', program)  # a file each, or their lines would be mixed
    assert done.returncode == 0, done.stderr
    alone = run(program).splitlines()[:2]
    assert alone[0].startswith("step: 2.")
    assert [path.read_text().splitlines()[:2] for path in tmp_path.glob("*.out")] == [alone, alone]
    lost = subprocess.run(
        [program],
        env=os.environ | {"PMI_SIZE": "2", "MSC_MPI_LIBRARY": str(tmp_path / "absent")},
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert "MPI can't be opened" in lost.stdout + lost.stderr
