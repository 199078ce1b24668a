"""Each way to run all-MiniLM-L6-v2 in f32, set up to be as fast as its makers' advice allows.

An engine is a function of the thread count and the artifact's folder. It returns `embed(ids, mask)`, which gives the
pooled and normalised embeddings. Imports are local because each engine runs in a process of its own.
"""

import functools
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download

Embed = Callable[[np.ndarray, np.ndarray], np.ndarray]

SAMPLE = Path(__file__).parents[1] / "samples" / "minilm.py"
REPOSITORY = "sentence-transformers/all-MiniLM-L6-v2"


def with_msc(threads: int, artifact: Path) -> Embed:
    import msc

    return msc.load(artifact).embed


def with_numpy(threads: int, artifact: Path) -> Embed:
    from msc.importing import import_model

    return import_model(SAMPLE).embed


def with_torch(threads: int, artifact: Path, compiled: bool = False) -> Embed:
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.set_num_threads(threads)
    model = transformers.AutoModel.from_pretrained(REPOSITORY, add_pooling_layer=False).float().eval()
    if compiled:
        model = torch.compile(model, dynamic=False, options={"freezing": True, "cpp_wrapper": True})

    def embed(ids: np.ndarray, mask: np.ndarray) -> np.ndarray:
        with torch.inference_mode():
            output = model(input_ids=torch.from_numpy(ids), attention_mask=torch.from_numpy(mask))
        return _pool(output.last_hidden_state.numpy(), mask)

    return embed


def with_onnxruntime(threads: int, artifact: Path, fused: bool = False) -> Embed:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    with tempfile.TemporaryDirectory() as folder:
        path = _fuse_for_bert(_onnx_file(), Path(folder)) if fused else _onnx_file()
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return lambda ids, mask: _pool(session.run(None, _onnx_inputs(ids, mask))[0], mask)


def with_openvino(threads: int, artifact: Path, static: bool = False) -> Embed:
    # Importing OpenVINO's model converter, which is not needed here, would send a usage report to its makers.
    sys.modules["openvino.tools.ovc"] = None
    import openvino

    core = openvino.Core()
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": "f32",  # The default is bf16 or f16 where the CPU has it.
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_HYPER_THREADING": True,  # Otherwise it may use fewer threads than it was given.
    }

    @functools.cache
    def request_for(shape: tuple[int, ...] | None) -> openvino.InferRequest:
        model = core.read_model(_onnx_file())
        if shape is not None:
            model.reshape({port.any_name: list(shape) for port in model.inputs})
        return core.compile_model(model, "CPU", settings).create_infer_request()

    def embed(ids: np.ndarray, mask: np.ndarray) -> np.ndarray:
        request = request_for(ids.shape if static else None)
        return _pool(request.infer(_onnx_inputs(ids, mask), share_inputs=True, share_outputs=True)[0], mask)

    return embed


ENGINES: dict[str, Callable[[int, Path], Embed]] = {
    "msc": with_msc,
    "numpy": with_numpy,
    "torch": with_torch,
    "torch-compiled": functools.partial(with_torch, compiled=True),
    "onnxruntime": with_onnxruntime,
    "onnxruntime-fused": functools.partial(with_onnxruntime, fused=True),
    "openvino": with_openvino,
    "openvino-static": functools.partial(with_openvino, static=True),
}


def _onnx_file() -> str:
    return hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")


def _fuse_for_bert(path: str, folder: Path) -> str:
    """Applies ONNX Runtime's offline optimiser for transformers, which fuses attention, GELU and layer norms."""
    from onnxruntime.transformers.optimizer import optimize_model

    fused = str(folder / "fused.onnx")
    optimize_model(path, model_type="bert", num_heads=12, hidden_size=384).save_model_to_file(fused)
    return fused


def _onnx_inputs(ids: np.ndarray, mask: np.ndarray) -> dict[str, np.ndarray]:
    return {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}


def _pool(tokens: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The normalised mean over tokens, at the least cost to the peer: normalising makes the division needless."""
    total = np.einsum("bt,btw->bw", mask.astype(np.float32), tokens)
    return total / np.sqrt(np.einsum("bw,bw->b", total, total))[:, None]
