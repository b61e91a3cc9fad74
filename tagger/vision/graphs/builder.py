"""A small vocabulary of ONNX layers, each written in float or int8."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import helper, numpy_helper

Array = NDArray[Any]
Weights = Mapping[str, Array]
Affine = tuple[Array, Array]
"""A layer's weight, outputs first as PyTorch keeps it, and its bias."""

RUNTIME = "com.microsoft"
TAME = 8
"""Inputs that stay under this round well as they are, which saves a pass over them."""


def affine(weights: Weights, *names: str) -> Affine:
    """The named layers side by side, as one."""
    return (
        np.concatenate([weights[f"{name}.weight"] for name in names]),
        np.concatenate([weights[f"{name}.bias"] for name in names]),
    )


def scaled(layer: Affine, factor: Array) -> Affine:
    """The layer with each output multiplied by its factor."""
    weight, bias = layer
    return weight * factor.reshape(-1, *[1] * (weight.ndim - 1)), bias * factor


def to_int8(weight: Array) -> tuple[Array, Array]:
    """Symmetric weights, (outputs, inputs), and a scale for each output.

    x86 without VNNI adds the products of two neighbouring inputs in 16 bits. Inputs reach 255, so
    that sum cannot overflow while the two weights add up to 128 at most. Keeping to this costs a
    fraction of a bit, and lets every processor use its fastest kernels with the same results.
    """
    pairs = weight[:, 0::2] + weight[:, 1::2]
    scale = np.abs(np.hstack([weight, pairs])).max(axis=1, initial=1e-8) / 127
    return np.rint(weight / scale[:, None]).astype(np.int8), scale.astype(np.float32)


class Graph:
    """In int8 when given the ranges of its activations, else in float.

    A float graph lists in `probes` the tensors whose ranges the int8 one needs.
    """

    def __init__(self, ranges: Weights | None) -> None:
        self.ranges = ranges
        self.probes: dict[str, str] = {}
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []

    def input(self, name: str, dtype: type, shape: Sequence[int | str]) -> str:
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def output(self, name: str, tensor: str, dtype: type = np.float32) -> None:
        self._nodes.append(helper.make_node("Identity", [tensor], [name]))
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._outputs.append(helper.make_tensor_value_info(name, kind, None))

    def model(self) -> onnx.ModelProto:
        graph = helper.make_graph(
            self._nodes, "tagger", self._inputs, self._outputs, self._constants
        )
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid(RUNTIME, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9)

    def op(self, kind: str, *inputs: str | ArrayLike, **attributes: Any) -> str:
        return self.ops(kind, *inputs, outputs=1, **attributes)[0]

    def ops(
        self, kind: str, *inputs: str | ArrayLike, outputs: int, **attributes: Any
    ) -> list[str]:
        """Adds a node. Inputs that are no tensor's name become constants."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        results = [f"{kind}{len(self._nodes)}_{index}" for index in range(outputs)]
        self._nodes.append(helper.make_node(kind, names, results, **attributes))
        return results

    def _constant(self, value: ArrayLike) -> str:
        array = np.asarray(value)
        if array.dtype == np.float64:
            array = array.astype(np.float32)
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(array, name))
        return name

    def norm(self, x: str, layer: Affine, epsilon: float) -> str:
        return self.op("LayerNormalization", x, *layer, epsilon=epsilon)

    def attend(self, logits: str, values: str) -> str:
        """The values, averaged with the softmax of the logits as weights.

        ONNX Runtime's own Softmax rounds one way with AVX-512 and another with AVX2. Rounding to
        8 bits then widens that difference from layer to layer, until two machines give other tags.
        """
        weights = self.op("Exp", self.op("Sub", logits, self.op("ReduceMax", logits, [-1])))
        total = self.op("ReduceSum", weights, [-1])
        return self.op("Div", self.op("MatMul", weights, values), total)

    def float_linear(self, x: str, layer: Affine) -> str:
        return self.op("Add", self.op("MatMul", x, layer[0].T), layer[1])

    def linear(self, x: str, layer: Affine) -> str:
        if self.ranges is None:
            return self.float_linear(x, layer)
        steps, scale = to_int8(layer[0])
        return self.op("DynamicQuantizeMatMul", x, steps.T, scale, "", layer[1], domain=RUNTIME)

    def spread(self, name: str, weight: Array) -> Array:
        """What to divide each input by, so that a few huge ones do not use up the 8 bits.

        The weights take over half of each input's range (SmoothQuant, Xiao et al. 2023).
        """
        if self.ranges is None:
            return np.ones(weight.shape[1], np.float32)
        reach = np.abs(self.ranges[name]).max(axis=0)
        reach = np.maximum(reach, max(np.median(reach), 1e-3))
        spread: Array = np.sqrt(reach / np.maximum(np.abs(weight).max(axis=0), 1e-5))
        return spread / float(np.median(spread))

    def smooth_linear(self, name: str, x: str, layer: Affine) -> str:
        self.probes[name] = x
        if self.ranges is None or np.abs(self.ranges[name]).max() < TAME:
            return self.linear(x, layer)
        spread = self.spread(name, layer[0])
        return self.linear(self.op("Mul", x, 1 / spread), (layer[0] * spread, layer[1]))

    def norm_linear(self, name: str, x: str, norm: Affine, epsilon: float, layer: Affine) -> str:
        """Layer norm and then a linear layer, with the smoothing folded into the norm."""
        weight, bias = layer
        spread = self.spread(name, weight)
        self.probes[name] = self.norm(x, scaled(norm, 1 / spread), epsilon)
        return self.linear(self.probes[name], (weight * spread, bias))
