"""Each way to run a network, set up to be as fast as its makers' advice allows.

An engine gives the function of each of the sample's exports, by name. Imports are local because each engine runs in a
process of its own. What a peer exports or compiles is made at its first call, and kept in build/benchmarks.
"""

import functools
import importlib
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.networks import catalog
from benchmarks.networks.catalog import Graph, Network

PREPARED = catalog.ROOT / "build" / "benchmarks" / "networks"

Arrays = Sequence[np.ndarray]
Exports = Callable[[str], Callable[..., np.ndarray]]


@dataclass(frozen=True)
class Setting:
    network: Network
    threads: int
    artifacts: Path


def artifact_of(network: Network, artifacts: Path, int8: bool) -> Path:
    return artifacts / f"{network.name}_{'int8' if int8 else 'f32'}"


def with_msc(setting: Setting, int8: bool = False) -> Exports:
    sys.path.append(str(setting.artifacts))
    return functools.partial(getattr, importlib.import_module(artifact_of(setting.network, Path(), int8).name))


def with_numpy(setting: Setting) -> Exports:
    return functools.partial(getattr, importlib.import_module(f"samples.{setting.network.name}"))


def with_torch(setting: Setting, compiled: bool = False) -> Exports:
    import torch

    torch.set_num_threads(setting.threads)

    def open_graph(name: str, arrays: Arrays) -> Graph:
        if compiled:
            file = f"{name}-{_shape_text(arrays)}-{setting.threads}-threads.pt2"
            package = _prepared(file, lambda path: _exporting().write_compiled(path, name, arrays))
            module = torch._inductor.aoti_load_package(str(package), run_single_threaded=True)
        else:
            module = importlib.import_module("benchmarks.networks.ports").PORTS[name].make()

        def run(*arrays: np.ndarray) -> Arrays:
            with torch.inference_mode():  # A compiled package takes its arguments to be contiguous, unchecked.
                return [result.contiguous().numpy() for result in module(*map(torch.from_numpy, arrays))]

        return run

    return _driven(setting.network, open_graph, static=compiled)


def with_onnxruntime(setting: Setting, form: str = "plain") -> Exports:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = setting.threads
    options.inter_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    # Each session has a pool of its own, and Whisper's idle one must not spin on the cores that the other needs.
    options.add_session_config_entry("session.force_spinning_stop", str(int(setting.network.name == "whisper")))

    def open_graph(name: str, arrays: Arrays) -> Graph:
        session = onnxruntime.InferenceSession(_onnx(name, arrays, form), options, providers=["CPUExecutionProvider"])
        names = [port.name for port in session.get_inputs()]
        return lambda *arrays: session.run(None, dict(zip(names, arrays, strict=True)))

    return _driven(setting.network, open_graph)


def with_openvino(setting: Setting, static: bool = False) -> Exports:
    # Importing OpenVINO's model converter, which is not needed here, would send a usage report to its makers.
    sys.modules["openvino.tools.ovc"] = None
    import openvino

    core = openvino.Core()
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": "f32",  # The default is bf16 or f16 where the CPU has it.
        "INFERENCE_NUM_THREADS": setting.threads,
        "ENABLE_HYPER_THREADING": True,  # Otherwise it may use fewer threads than it was given.
    }

    def open_graph(name: str, arrays: Arrays) -> Graph:
        def convert(path: Path) -> None:
            model = core.read_model(_onnx(name, arrays, "plain"))
            if static:
                model.reshape({port: list(array.shape) for port, array in zip(model.inputs, arrays, strict=True)})
            openvino.save_model(model, path, compress_to_fp16=False)

        # Its own format is mapped rather than parsed, and so loads sooner and in less memory.
        file = _prepared(f"{name}-{_shape_text(arrays) if static else 'any'}.xml", convert)
        request = core.compile_model(file, "CPU", settings).create_infer_request()

        def run(*arrays: np.ndarray) -> Arrays:
            # Results are the request's own memory, so a cache that the next step reads must be a copy.
            return request.infer(arrays, share_inputs=True, share_outputs=len(arrays) <= 3).to_tuple()

        return run

    return _driven(setting.network, open_graph, static)


@dataclass(frozen=True)
class Engine:
    open: Callable[[Setting], Exports]
    suits: Callable[[Network], bool] = lambda network: True
    """False where it would be the same as another."""


ENGINES = {
    "msc": Engine(with_msc),
    "numpy": Engine(with_numpy),
    "torch": Engine(with_torch),
    "torch-compiled": Engine(functools.partial(with_torch, compiled=True)),
    "onnxruntime": Engine(with_onnxruntime),
    "onnxruntime-fused": Engine(functools.partial(with_onnxruntime, form="fused"), lambda each: each.has_attention),
    "openvino": Engine(with_openvino),
    "openvino-static": Engine(functools.partial(with_openvino, static=True), lambda each: len(each.cases) > 1),
}
ONNX_INT8_FORMS = {"onnxruntime-int8": "dynamic-int8", "onnxruntime-int8-blocks": "blockwise-int8"}
INT8_ENGINES = {
    "msc-int8": Engine(functools.partial(with_msc, int8=True)),
    "msc": ENGINES["msc"],
    **{name: Engine(functools.partial(with_onnxruntime, form=form)) for name, form in ONNX_INT8_FORMS.items()},
}
ALL_ENGINES = ENGINES | INT8_ENGINES


def onnx_path(graph: str, form: str) -> Path:
    return PREPARED / f"{graph}-{form}.onnx"


def _driven(network: Network, open_graph: Callable[[str, Arrays], Graph], static: bool = False) -> Exports:
    """Opens each graph at its first call; if `static`, again for each shape of its first argument."""
    opened: dict[object, Graph] = {}

    def run(name: str, *arrays: np.ndarray) -> Arrays:
        key = name, static and arrays[0].shape
        if key not in opened:
            opened[key] = open_graph(name, arrays)
        return opened[key](*arrays)

    drivers = {network.export: network.drive, "log_probabilities": catalog.log_probabilities}
    return lambda export: functools.partial(drivers[export], lambda name: functools.partial(run, name))


def _onnx(graph: str, arrays: Arrays, form: str) -> Path:
    def write(path: Path) -> None:
        if form == "dynamic-int8":
            _exporting().write_dynamic_int8(path, _onnx(graph, arrays, "fused"))
        elif form == "blockwise-int8":
            _exporting().write_blockwise_int8(path, _onnx(graph, arrays, "fused"))
        else:
            _exporting().write_onnx(path, graph, arrays, fused=form == "fused")

    return _prepared(onnx_path(graph, form).name, write)


def _prepared(name: str, write: Callable[[Path], None]) -> Path:
    """A run that is interrupted leaves nothing half made under the name."""
    if not (PREPARED / name).exists():
        draft = PREPARED / f"draft-{name}"
        draft.mkdir(parents=True, exist_ok=True)
        write(draft / name)
        for file in sorted(draft.iterdir(), key=lambda file: file.name == name):
            file.replace(PREPARED / file.name)
        draft.rmdir()
    return PREPARED / name


def _exporting():
    return importlib.import_module("benchmarks.networks.exporting")


def _shape_text(arrays: Arrays) -> str:
    return "x".join(map(str, arrays[0].shape))
