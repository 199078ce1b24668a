"""Makes the files that the peers load: ONNX graphs, plain, fused or in 8 bits, and PyTorch's compiled packages."""

import logging
import shutil
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download

from benchmarks.networks.catalog import CACHE_AXIS
from benchmarks.networks.ports import PORTS


def write_onnx(path: Path, graph: str, arrays: Sequence[np.ndarray], fused: bool) -> None:
    """Shapes are static, except for MiniLM's and a decoder's."""
    if graph == "minilm":
        _write_published_minilm(path, fused)
        return
    port, names = PORTS[graph], [f"input{at}" for at in range(len(arrays))]
    module, tensors = port.make(), list(map(torch.from_numpy, arrays))
    module.contrib = fused
    dynamic = {name: {0: "new"} for name in names[:2]} if port.caches else {}
    for at in port.cache_arguments:
        dynamic[names[at]] = {CACHE_AXIS: "past"}
        tensors[at] = torch.zeros(1, tensors[at].shape[1], 2, tensors[at].shape[3])
    with warnings.catch_warnings(action="ignore"):
        options = {"input_names": names, "dynamic_axes": dynamic, "opset_version": 17}
        torch.onnx.export(module, tuple(tensors), path, dynamo=False, **options)


def _write_published_minilm(path: Path, fused: bool) -> None:
    """ONNX Runtime's offline optimiser for transformers knows this export, and fuses its attention and layer norms."""
    published = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    if fused:
        from onnxruntime.transformers.optimizer import optimize_model

        optimize_model(published, model_type="bert", num_heads=12, hidden_size=384).save_model_to_file(str(path))
    else:
        shutil.copyfile(published, path)


def write_dynamic_int8(path: Path, source: Path) -> None:
    """Weights with a scale for each channel, and activations quantised at run time.

    The range is reduced, as ONNX Runtime advises, because the sums would saturate on a CPU without VNNI.
    """
    import onnx
    from onnxruntime.quantization import quantize_dynamic

    options = {"DefaultTensorType": onnx.TensorProto.FLOAT}
    quantize_dynamic(source, path, per_channel=True, reduce_range=True, extra_options=options)


def write_blockwise_int8(path: Path, source: Path) -> None:
    """Weights and activations with a scale for each block of 128, which ONNX Runtime advises for language models."""
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    logging.getLogger(MatMulNBitsQuantizer.__module__).setLevel(logging.WARNING)
    quantizer = MatMulNBitsQuantizer(str(source), bits=8, block_size=128, is_symmetric=True, accuracy_level=4)
    quantizer.process()
    quantizer.model.save_model_to_file(str(path))


def write_compiled(path: Path, graph: str, arrays: Sequence[np.ndarray]) -> None:
    """TorchInductor ahead of time: frozen weights, a C++ wrapper, and static shapes but for a cache's length."""
    port, tensors = PORTS[graph], [torch.from_numpy(array.copy()) for array in arrays]
    shapes, past = torch.export.ShapesCollection(), torch.export.Dim("past", max=1023)
    for at in port.cache_arguments:
        if tensors[at].numel():
            shapes[tensors[at]] = {CACHE_AXIS: past}
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        program = torch.export.export(port.make(), tuple(tensors), dynamic_shapes=shapes)
        torch._inductor.aoti_compile_and_package(program, package_path=str(path), inductor_configs={"freezing": True})
