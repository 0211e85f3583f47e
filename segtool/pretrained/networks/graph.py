"""Write an ONNX graph as if it were NumPy code."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import onnx
from onnx import helper, numpy_helper

from segtool.core.arrays import Array

# ONNX Runtime's own operators are named with this domain in front.
RUNTIME = "com.microsoft"
_OPSETS = {"": 20, RUNTIME: 1}
_IR_VERSION = 9  # The one that came with opset 20. Newer ones need a newer runtime.

# Numbers and arrays become constants of the graph, and None skips an optional input.
Operand: TypeAlias = "Tensor | Array | Sequence[int] | float | None"


class Graph:
    """A network that is being written. If `quantised`, its linear layers use 8-bit integers."""

    def __init__(self, quantised: bool = False) -> None:
        self.quantised = quantised
        self._inputs: list[Any] = []
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def input(self, name: str, shape: Sequence[int | str], dtype: type = np.float32) -> "Tensor":
        """Declare an input. An axis that is given by a name may have any length."""
        element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._inputs.append(helper.make_tensor_value_info(name, element, shape))
        return Tensor(self, name)

    def constant(self, values: Array | Sequence[int] | float) -> "Tensor":
        """Store values in the graph. Fractions are float32."""
        array = np.asarray(values)
        if array.dtype == np.float64:
            array = array.astype(np.float32)
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(array, name))
        return Tensor(self, name)

    def apply(self, operator: str, *operands: Operand, **attributes: Any) -> "Tensor":
        """Add a node, and return its first output."""
        domain, _, kind = operator.rpartition(".")
        name = f"{kind}{len(self._nodes)}"
        inputs = [self._name_of(operand) for operand in operands]
        self._nodes.append(helper.make_node(kind, inputs, [name], name, None, domain, **attributes))
        return Tensor(self, name)

    def save(self, path: Path, outputs: Mapping[str, "Tensor"]) -> None:
        """Write the graph with these float32 outputs."""
        naming = [
            helper.make_node("Identity", [each.name], [name]) for name, each in outputs.items()
        ]
        declared = [
            helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs
        ]
        nodes = self._nodes + naming
        graph = helper.make_graph(nodes, path.stem, self._inputs, declared, self._constants)
        opsets = [helper.make_opsetid(*opset) for opset in _OPSETS.items()]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION), path)

    def _name_of(self, operand: Operand) -> str:
        if operand is None:
            return ""
        return operand.name if isinstance(operand, Tensor) else self.constant(operand).name


@dataclass(frozen=True)
class Tensor:
    """A value that the graph will compute. Its methods mean what NumPy's do."""

    graph: Graph
    name: str

    def apply(self, operator: str, *operands: Operand, **attributes: Any) -> "Tensor":
        """Add a node whose first input is this tensor."""
        return self.graph.apply(operator, self, *operands, **attributes)

    def __add__(self, other: Operand) -> "Tensor":
        return self.apply("Add", other)

    def __mul__(self, other: Operand) -> "Tensor":
        return self.apply("Mul", other)

    def __matmul__(self, other: Operand) -> "Tensor":
        return self.apply("MatMul", other)

    def __gt__(self, other: Operand) -> "Tensor":
        return self.apply("Greater", other)

    def reshape(self, *shape: int) -> "Tensor":
        """Return the same values in another shape."""
        return self.apply("Reshape", shape)

    def transpose(self, *axes: int) -> "Tensor":
        """Reorder the axes."""
        return self.apply("Transpose", perm=axes)

    def take(self, indices: Operand, axis: int = 0) -> "Tensor":
        """Select along an axis."""
        return self.apply("Gather", indices, axis=axis)

    def sliced(self, start: int, stop: int, axis: int) -> "Tensor":
        """Keep a range along an axis."""
        return self.apply("Slice", [start], [stop], [axis])

    def count_nonzero(self) -> "Tensor":
        """Return a float32 scalar."""
        flags = self.apply("Cast", to=onnx.TensorProto.BOOL)
        return flags.apply("Cast", to=onnx.TensorProto.FLOAT).apply("ReduceSum", keepdims=0)
