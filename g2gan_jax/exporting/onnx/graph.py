"""An ONNX graph under construction, in which JAX's symbolic dimensions are worked out from the input's shape."""

import ast
import functools
from collections.abc import Iterable
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

_ARITHMETIC = {ast.Add: "Add", ast.Sub: "Sub", ast.Mult: "Mul", ast.Pow: "Pow"}
_FUNCTIONS = {"mod": "Mod", "max": "Max", "min": "Min"}


class Graph:
    """A value is known by its name. Equal nodes and constants are made once.

    Attributes:
        dimensions: For each symbolic variable, the value that holds it as one int64.
    """

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self.dimensions: dict[str, str] = {}
        self._names: dict[Any, str] = {}

    def add(self, operator: str, *inputs: str | np.ndarray, output: str = "", **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        if (key := (operator, *names, repr(attributes))) not in self._names:
            self._names[key] = output or f"{operator}{len(self._nodes)}"
            self._nodes.append(helper.make_node(operator, names, [self._names[key]], **attributes))
        return self._names[key]

    def constant(self, value: np.ndarray, name: str = "") -> str:
        if (key := (name, value.dtype, value.shape, value.tobytes())) not in self._names:
            self._names[key] = name or f"constant{len(self._constants)}"
            self._constants.append(numpy_helper.from_array(value, self._names[key]))
        return self._names[key]

    def cast(self, value: str, dtype: Any) -> str:
        return self.add("Cast", value, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def integers(self, values: Iterable[Any]) -> str:
        """A vector of whole numbers, which may be symbolic."""
        values = list(values)
        if all(isinstance(each, int | np.integer) for each in values):
            return self.constant(np.array(values, np.int64))
        terms = (ast.parse(str(each).replace("^", "**"), mode="eval").body for each in values)
        return self.add("Concat", *map(self._evaluate, terms), axis=0)

    def reshape(self, value: str, shape: Iterable[Any]) -> str:
        return self.add("Reshape", value, self.integers(shape), allowzero=1)

    def transpose(self, value: str, order: Iterable[int]) -> str:
        order = [int(axis) for axis in order]
        return value if order == sorted(order) else self.add("Transpose", value, perm=order)

    def needed_for(self, output: str) -> tuple[list[onnx.NodeProto], list[onnx.TensorProto]]:
        needed = {output}
        for node in reversed(self._nodes):
            if node.output[0] in needed:
                needed.update(node.input)
        return [n for n in self._nodes if n.output[0] in needed], [c for c in self._constants if c.name in needed]

    def _evaluate(self, term: ast.expr) -> str:
        match term:
            case ast.Name(name):
                return self.dimensions[name]
            case ast.UnaryOp(ast.USub(), operand):
                return self.add("Neg", self._evaluate(operand))
            case ast.BinOp(left, operator, right):
                return self.add(_ARITHMETIC[type(operator)], self._evaluate(left), self._evaluate(right))
            case ast.Call(ast.Name("floordiv"), arguments):  # ONNX's division rounds towards zero.
                a, b = map(self._evaluate, arguments)
                return self.add("Div", self.add("Sub", a, self.add("Mod", a, b)), b)
            case ast.Call(ast.Name(name), arguments):
                return functools.reduce(functools.partial(self.add, _FUNCTIONS[name]), map(self._evaluate, arguments))
        return self.integers([ast.literal_eval(term)])
