"""Writes a network of `models` for PyTorch and, for a number of rows, for ONNX Runtime, OpenVINO and ncnn.

python -m benchmarks.real_networks.translate FOLDER NETWORK [ROWS]
"""

import subprocess
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks import models
from benchmarks.data import features
from benchmarks.real_networks.torch_layers import Branches, LastStep, Sum, TextConvolution
from bigdl_lite import nn


def holding(layer: Any, arrays: list[Any]) -> Any:
    for parameter, array in zip(layer.parameters(), arrays, strict=True):
        parameter.detach().copy_(torch.from_numpy(array).reshape(parameter.shape))
    return layer


def recurrent(cell: Any) -> Any:
    inputs, bias, *states = cell.get_weights()
    is_lstm = isinstance(cell, nn.LSTM)
    order = [0, 2, 1, 3] if is_lstm else [0, 1, 2]
    arrays = [inputs, np.concatenate(states), bias, 0 * bias]
    arrays = [array.reshape(len(order), -1)[order] for array in arrays]
    kind = torch.nn.LSTM if is_lstm else torch.nn.GRU
    return LastStep(holding(kind(inputs.shape[1], *cell.hidden_sizes[:1], batch_first=True), arrays))


def to_torch(layer: Any) -> Any:
    weights = layer.get_weights()
    match layer:
        case nn.Sequential():
            return torch.nn.Sequential(*map(to_torch, layer.modules))
        case nn.ConcatTable() | nn.Concat():
            return Branches(list(map(to_torch, layer.modules)), joins=isinstance(layer, nn.Concat))
        case nn.SpatialConvolution():
            sizes = layer.n_input_plane, layer.n_output_plane, layer.kernel_w, layer.stride_w, layer.pad_w
            return holding(torch.nn.Conv2d(*sizes, groups=layer.n_group, bias=layer.with_bias), weights)
        case nn.TemporalConvolution():
            inputs, outputs, width = layer.input_frame_size, layer.output_frame_size, layer.kernel_w
            weights[0] = weights[0].reshape(outputs, width, inputs).transpose(0, 2, 1).copy()
            return TextConvolution(holding(torch.nn.Conv2d(inputs, outputs, (width, 1)), weights))
        case nn.TemporalMaxPooling():
            return torch.nn.MaxPool2d((layer.k_w, 1))
        case nn.SpatialBatchNormalization():
            return holding(torch.nn.BatchNorm2d(layer.n_output), weights)
        case nn.SpatialMaxPooling():
            return torch.nn.MaxPool2d(layer.kw, layer.dw, layer.pad_w, ceil_mode=layer.to_ceil)
        case nn.SpatialAveragePooling():
            return torch.nn.AdaptiveAvgPool2d(1)
        case nn.SpatialCrossMapLRN():
            return torch.nn.LocalResponseNorm(layer.size, layer.alpha, layer.beta, layer.k)
        case nn.Linear():
            return holding(torch.nn.Linear(layer.input_size, layer.output_size), weights)
        case nn.Recurrent():
            return recurrent(layer.get_cell())
    plain = {
        nn.ReLU: torch.nn.ReLU(inplace=True),
        nn.CAddTable: Sum(),
        nn.Reshape: torch.nn.Flatten(),
        nn.LogSoftMax: torch.nn.LogSoftmax(1),
        nn.Identity: torch.nn.Identity(),
        nn.Select: torch.nn.Identity(),  # LastStep has done it
    }
    return plain[type(layer)]


def count_operations(model: Any, x: Any) -> tuple[int, int]:
    """A sample's multiplications and additions in direct products, to predict and to take a step."""
    with torch.backends.mkldnn.flags(enabled=False), FlopCounterMode(display=False) as counter:
        loss = model(x).sum()
        forward = counter.get_total_flops()
        loss.backward()
    model.zero_grad()
    return forward // len(x), counter.get_total_flops() // len(x)


def native_lrn(graph: Any, x: Any, *_: Any, **__: Any) -> Any:
    return graph.op("LRN", x, size_i=5, alpha_f=1e-4, beta_f=0.75, bias_f=1.0).setType(x.type())


def write_onnx(model: Any, x: Any, path: Path) -> None:
    """With ONNX's own LRN, where PyTorch would write a dozen operators."""
    methods = {
        "forward": staticmethod(lambda _, x: torch.nn.functional.local_response_norm(x, 5)),
        "symbolic": staticmethod(native_lrn),
    }
    lrn: Any = type("LRN", (torch.autograd.Function,), methods)
    for layer in model.modules():
        if isinstance(layer, torch.nn.LocalResponseNorm):
            layer.forward = lrn.apply
    torch.onnx.export(model, (x,), path, input_names=["x"], output_names=["y"], dynamo=False)


def write_ncnn(model: Any, x: Any, stem: Path) -> None:
    """ncnn takes one sample at a time. It has no LogSoftMax, so its contender takes that step."""
    torch.jit.trace(model[:-1], x[:1]).save(f"{stem}.pt")
    import pnnx

    options = [f"inputshape={list(x[:1].shape)}".replace(" ", ""), "fp16=0"]
    command = [pnnx.EXEC_PATH, f"{stem.name}.pt", *options]
    command += [f"ncnnparam={stem.name}.param", f"ncnnbin={stem.name}.bin"]
    subprocess.run(command, cwd=stem.parent, check=True, capture_output=True)


def main(folder: str, network: str, rows: str = "") -> None:
    warnings.simplefilter("ignore")
    model, x = to_torch(models.build(network)).eval(), torch.from_numpy(features(network, rows or 1))
    torch.save(model, Path(folder, f"{network}.torch"))
    Path(folder, f"{network}.operations").write_text(" ".join(map(str, count_operations(model, x[:1]))))
    if rows:
        write_ncnn(model, x, Path(folder, network))
        write_onnx(model, x, Path(folder, f"{network}-{rows}.onnx"))


if __name__ == "__main__":
    main(*sys.argv[1:])
