"""Builds models for a number of ranks, and runs a function on their artifacts in every process of mpiexec."""

import os
import pickle
import subprocess
import sys
import sysconfig
import tempfile
from collections import Counter
from pathlib import Path
from unittest import mock

from msc.compiler.primitives.collectives import COLLECTIVES
from msc.driver import Compilation
from msc.settings import Settings

ROOT = Path(__file__).parents[2]
# Give the path of Open MPI's to test that instead of MPICH's from PyPI.
MPIEXEC = os.environ.get("MSC_TEST_MPIEXEC", str(Path(sysconfig.get_path("scripts"), "mpiexec")))
FOR_OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
}
OWN_RANK = 'int(os.environ.get("PMI_RANK") or os.environ["OMPI_COMM_WORLD_RANK"])'
LAUNCHED = f"""
import os, pickle, sys
sys.path.insert(0, sys.argv[1])
import msc
from tests.sharding import jobs
folder, rank = sys.argv[2], {OWN_RANK}
with open(f"{{folder}}/job", "rb") as file:
    name, artifact, arguments = pickle.load(file)
result = getattr(jobs, name)(msc.load(artifact), rank, *arguments)
with open(f"{{folder}}/{{rank}}", "wb") as file:
    pickle.dump(result, file)
"""


def compiled(path, ranks):
    with mock.patch.dict(os.environ, RANKS=str(ranks)):
        compilation = Compilation(path, Settings())
        assert compilation.analysis
    return compilation


def collectives(module, entry=""):
    """Those that the first rank runs."""
    own = (
        each for name, each in module.functions.items() if name.startswith(entry) and name.partition(".rank")[2] in "0"
    )
    return Counter(op.primitive.name for each in own for op in each.body.walk() if op.primitive in COLLECTIVES)


def mpiexec(processes, *command):
    settings = os.environ | FOR_OPEN_MPI | {"MSC_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    line = [MPIEXEC, "-n", str(processes), *map(str, command)]
    return subprocess.run(line, env=settings, capture_output=True, text=True, timeout=120)


def launch(processes, job, artifact, *arguments):
    """How mpiexec ended, and what `job(model, rank, *arguments)` gave on each rank where it returned."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "job").write_bytes(pickle.dumps((job.__name__, artifact, arguments)))
        done = mpiexec(processes, sys.executable, "-c", LAUNCHED, ROOT, folder)
        return done, [pickle.loads(path.read_bytes()) for path in sorted(Path(folder).glob("[0-9]*"))]


def on_processes(processes, job, artifact, *arguments):
    done, results = launch(processes, job, artifact, *arguments)
    assert done.returncode == 0 and len(results) == processes, done.stdout + done.stderr
    return results
