"""DETR's ResNet-50, with batch norm and the input's normalisation folded into the weights."""

from dataclasses import dataclass

import numpy as np
import onnx

from tagger.vision.graphs.builder import RUNTIME, Affine, Graph, Weights, scaled, to_int8
from tagger.vision.graphs.normalisation import IMAGENET, fold_normalisation

PREFIX = "model.backbone.conv_encoder.model."
BLOCKS = (3, 4, 6, 3)
GREY = 114
"""The first layer pads with this, which is what the normalised zero looks like."""


@dataclass(frozen=True)
class Map:
    """A feature map: float with channels first, or uint8 with channels last."""

    name: str
    scale: float = 1.0
    zero: int = 0

    @property
    def quantisation(self) -> tuple[np.float32, np.uint8]:
        return np.float32(self.scale), np.uint8(self.zero)


def resnet(graph: Graph, weights: Weights, pixels: str) -> str:
    """From uint8 pixels (1, H, W, 3) to float features (1, H/32, W/32, 2048)."""

    def layer(conv: str, norm: str) -> Affine:
        gain, bias, mean, variance = (
            weights[f"{PREFIX}{norm}.{field}"]
            for field in ("weight", "bias", "running_mean", "running_var")
        )
        kernel, shift = scaled(
            (weights[f"{PREFIX}{conv}.weight"], -mean), gain / np.sqrt(variance + 1e-5)
        )
        return kernel, shift + bias

    x = _stem(graph, pixels, fold_normalisation(layer("conv1", "bn1"), IMAGENET, GREY))
    for stage, blocks in enumerate(BLOCKS, start=1):
        for block in range(blocks):
            name = f"layer{stage}.{block}"
            stride = 2 if stage > 1 and block == 0 else 1
            y = x
            for step in (1, 2, 3):
                folded = layer(f"{name}.conv{step}", f"{name}.bn{step}")
                y = _conv(graph, f"{name}.{step}", y, folded, stride if step == 2 else 1, step < 3)
            if block == 0:
                folded = layer(f"{name}.downsample.0", f"{name}.downsample.1")
                x = _conv(graph, f"{name}.shortcut", x, folded, stride, relu=False)
            x = _add_and_relu(graph, name, x, y)
    if graph.ranges is None:
        return graph.op("Transpose", x.name, perm=[0, 2, 3, 1])
    return graph.op("DequantizeLinear", x.name, *x.quantisation)


def _stem(graph: Graph, pixels: str, layer: Affine) -> Map:
    pooling = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1] * 4}
    if graph.ranges is None:
        centred = graph.op("Sub", graph.op("Cast", pixels, to=onnx.TensorProto.FLOAT), float(GREY))
        x = _conv(graph, "stem", Map(graph.op("Transpose", centred, perm=[0, 3, 1, 2])), layer, 2)
        return Map(graph.op("MaxPool", x.name, **pooling))
    x = _conv(graph, "stem", Map(pixels, zero=GREY), layer, 2)
    return Map(graph.op("NhwcMaxPool", x.name, domain=RUNTIME, **pooling), x.scale, x.zero)


def _calibrated(ranges: Weights, name: str) -> Map:
    """After a ReLU the range starts at zero, so rounding to uint8 is the ReLU."""
    low, high = min(float(ranges[name][0].min()), 0), float(ranges[name][1].max())
    scale = (high - low) / 255
    return Map("", scale, round(-low / scale))


def _probed(graph: Graph, name: str, tensor: str) -> Map:
    graph.probes[name] = graph.op("Reshape", tensor, [-1, 1])
    return Map(tensor)


def _conv(graph: Graph, name: str, x: Map, layer: Affine, stride: int, relu: bool = True) -> Map:
    kernel, bias = layer
    shape = {"strides": [stride] * 2, "pads": [kernel.shape[-1] // 2] * 4}
    if graph.ranges is None:
        y = graph.op("Conv", x.name, kernel, bias, **shape)
        return _probed(graph, name, graph.op("Relu", y) if relu else y)
    steps, scale = to_int8(kernel)
    # A dead channel's tiny scale would push its bias past 32 bits.
    scale = np.maximum(scale, np.abs(bias) / x.scale / 2**30).astype(np.float32)
    out = _calibrated(graph.ranges, name)
    y = graph.op(
        "QLinearConv",
        *(x.name, *x.quantisation),
        *(steps, scale, np.int8(0)),
        *out.quantisation,
        np.rint(bias / (scale * x.scale)).astype(np.int32),
        channels_last=1,
        domain=RUNTIME,
        **shape,
    )
    return Map(y, out.scale, out.zero)


def _add_and_relu(graph: Graph, name: str, x: Map, y: Map) -> Map:
    if graph.ranges is None:
        return _probed(graph, name, graph.op("Relu", graph.op("Add", x.name, y.name)))
    out = _calibrated(graph.ranges, name)
    total = graph.op(
        "QLinearAdd",
        *(x.name, *x.quantisation),
        *(y.name, *y.quantisation),
        *out.quantisation,
        domain=RUNTIME,
    )
    return Map(total, out.scale, out.zero)
