"""JAX's primitives as ONNX operators."""

import string
from collections.abc import Sequence
from typing import Any

import numpy as np
from jax.extend import core

from g2gan_jax.errors import UserError
from g2gan_jax.exporting.onnx.graph import Graph

_ALIKE = {
    **{name: name.title() for name in ("abs", "add", "and", "cos", "div", "erf", "exp", "floor", "log", "max", "min")},
    **{name: name.title() for name in ("mul", "neg", "not", "or", "pow", "sign", "sin", "sqrt", "sub", "tanh")},
    "eq": "Equal",
    "ge": "GreaterOrEqual",
    "gt": "Greater",
    "le": "LessOrEqual",
    "lt": "Less",
    "logistic": "Sigmoid",
    "add_any": "Add",
}
_REDUCTIONS = {"reduce_sum": "ReduceSum", "reduce_max": "ReduceMax", "reduce_min": "ReduceMin"}
_CALLS = ("jit", "pjit", "closed_call", "custom_jvp_call", "custom_vjp_call", "checkpoint", "remat2")
_BEFORE_THE_START = -(2**62)


def convert(graph: Graph, traced: Any, inputs: Sequence[str]) -> list[str]:
    """Adds a jaxpr's equations to the graph, and gives its results."""
    jaxpr, constants = getattr(traced, "jaxpr", traced), getattr(traced, "consts", ())
    values = dict(zip(jaxpr.constvars, (graph.constant(np.asarray(each)) for each in constants), strict=True))
    values |= zip(jaxpr.invars, inputs, strict=True)

    def value(atom: Any) -> str:
        dtype = atom.aval.dtype
        return graph.constant(np.asarray(atom.val, dtype)) if isinstance(atom, core.Literal) else values[atom]

    for equation in jaxpr.eqns:
        operands, parameters = [*map(value, equation.invars)], equation.params
        if equation.primitive.name in _CALLS:
            results = convert(graph, parameters.get("jaxpr") or parameters["call_jaxpr"], operands)
        else:
            results = [_operator(graph, equation, *operands)]
        values |= zip(equation.outvars, results, strict=True)
    return [*map(value, jaxpr.outvars)]


def _operator(graph: Graph, equation: Any, x: str = "", *others: str) -> str:
    name, given, result = equation.primitive.name, equation.params, equation.outvars[0].aval
    shapes, axes = [each.aval.shape for each in equation.invars], graph.integers(range(result.ndim))
    match name:
        case _ if name in _ALIKE:
            return graph.add(_ALIKE[name], x, *others)
        case _ if name in _REDUCTIONS:
            return graph.add(_REDUCTIONS[name], x, graph.integers(given["axes"]), keepdims=0, noop_with_empty_axes=1)
        case "reduce_or":
            return graph.cast(
                graph.add("ReduceMax", graph.cast(x, "f"), graph.integers(given["axes"]), keepdims=0), bool
            )
        case "ne":
            return graph.add("Not", graph.add("Equal", x, *others))
        case "rem":
            return graph.add("Mod", x, *others, fmod=1)
        case "square":
            return graph.add("Mul", x, x)
        case "integer_pow":
            return graph.add("Pow", x, np.array(given["y"], result.dtype))
        case "rsqrt":
            return graph.add("Reciprocal", graph.add("Sqrt", x))
        case "select_n" if len(others) == 2:
            return graph.add("Where", x, *others[::-1])
        case "stop_gradient" | "copy" | "copy_p" | "device_put":
            return x
        case "convert_element_type":
            return graph.cast(x, result.dtype)
        case "dim_as_value":
            return graph.cast(graph.reshape(graph.integers([given["dim"]]), ()), result.dtype)
        case "reshape" | "squeeze" if not given.get("dimensions") or name == "squeeze":
            return graph.reshape(x, result.shape)
        case "transpose":
            return graph.transpose(x, given["permutation"])
        case "broadcast_in_dim":
            return _broadcast(graph, x, dict(zip(given["broadcast_dimensions"], shapes[0], strict=True)), result.shape)
        case "iota":
            length = result.shape[given["dimension"]]
            counted = graph.add("Range", np.array(0), graph.reshape(graph.integers([length]), ()), np.array(1))
            return _broadcast(graph, graph.cast(counted, result.dtype), {given["dimension"]: length}, result.shape)
        case "concatenate":
            return graph.add("Concat", x, *others, axis=given["dimension"])
        case "stack":
            rows = (graph.add("Unsqueeze", each, graph.integers([given["axis"]])) for each in (x, *others))
            return graph.add("Concat", *rows, axis=given["axis"])
        case "slice":
            bounds = (
                given["start_indices"],
                given["limit_indices"],
                range(result.ndim),
                given["strides"] or [1] * result.ndim,
            )
            return graph.add("Slice", x, *map(graph.integers, bounds))
        case "dynamic_slice":  # JAX takes it for a symbolic start, which is always within bounds.
            starts = graph.add("Concat", *(graph.reshape(graph.cast(each, np.int64), [1]) for each in others), axis=0)
            return graph.add("Slice", x, starts, graph.add("Add", starts, graph.integers(result.shape)), axes)
        case "gather" if len(shapes[1]) == 1 and not given["dimension_numbers"].collapsed_slice_dims:  # Likewise.
            starts, sliced = graph.cast(others[0], np.int64), given["dimension_numbers"].start_index_map
            ends = graph.add("Add", starts, graph.integers(result.shape[axis] for axis in sliced))
            return graph.add("Slice", x, starts, ends, graph.integers(sliced))
        case "rev":
            back = np.full(len(given["dimensions"]), -1)
            return graph.add("Slice", x, back, -back * _BEFORE_THE_START, graph.integers(given["dimensions"]), back)
        case "pad" if not any(inner for *_, inner in given["padding_config"]):
            before, after, _ = zip(*given["padding_config"], strict=True)
            return graph.add("Pad", x, graph.integers([*before, *after]), *others)
        case "dot_general":
            a, b = (graph.cast(each, result.dtype) for each in (x, *others))
            return _product(graph, a, b, [*map(len, shapes)], given["dimension_numbers"])
        case "conv_general_dilated":
            return _convolution(graph, x, others[0], shapes[1], given)
    raise UserError(f"This generator uses JAX's {name} in a way that cannot be written as ONNX. Export without --onnx.")


def _broadcast(graph: Graph, x: str, lengths: dict[int, Any], shape: Sequence[Any]) -> str:
    thin = [lengths.get(axis, 1) for axis in range(len(shape))]
    x = graph.reshape(x, thin)
    return x if thin == [*shape] else graph.add("Expand", x, graph.integers(shape))


def _product(graph: Graph, a: str, b: str, ranks: list[int], numbers: Any) -> str:
    summed, batched = ([*zip(*pair, strict=True)] for pair in numbers)
    if summed == [(ranks[0] - 1, 0)] and ranks[1] == 2 and not batched:
        return graph.add("MatMul", a, b)
    letters = iter(string.ascii_lowercase)
    left, right = ([next(letters) for _ in range(rank)] for rank in ranks)
    for i, j in summed + batched:
        right[j] = left[i]
    kept = [left[i] for i, _ in batched] + [each for each in left + right if (each in left) != (each in right)]
    return graph.add("Einsum", a, b, equation=f"{''.join(left)},{''.join(right)}->{''.join(kept)}")


def _convolution(graph: Graph, images: str, kernel: str, shape: Sequence[int], given: dict[str, Any]) -> str:
    """ONNX has channels first. Spreading the input out, as JAX does it, is a transposed convolution."""
    images_order, kernel_order, output_order = given["dimension_numbers"]
    images, kernel = graph.transpose(images, images_order), graph.transpose(kernel, kernel_order)
    padding, groups = np.array(given["padding"]).T, given["feature_group_count"]
    options = {"dilations": given["rhs_dilation"], "group": groups}
    if max(given["lhs_dilation"]) == 1:
        output = graph.add(
            "Conv", images, kernel, pads=padding.ravel().tolist(), strides=given["window_strides"], **options
        )
    else:
        reach, back = (np.array([shape[axis] for axis in kernel_order[2:]]) - 1) * given["rhs_dilation"], np.full(2, -1)
        if groups > 1 or max(given["window_strides"]) > 1 or (padding > reach).any():
            raise UserError("This generator has a transposed convolution that ONNX lacks. Export without --onnx.")
        mirrored = graph.add(
            "Slice", graph.transpose(kernel, (1, 0, 2, 3)), back, -back * _BEFORE_THE_START, np.arange(2, 4), back
        )
        pads = (reach - padding).ravel().tolist()
        output = graph.add("ConvTranspose", images, mirrored, pads=pads, strides=given["lhs_dilation"], **options)
    return graph.transpose(output, np.argsort(output_order))
