"""A model as an ONNX file. It is converted from a trace of `model.apply`, so no architecture is written here."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import onnx
from onnx import TensorProto, helper

from g2gan_jax import __version__
from g2gan_jax.exporting.onnx.graph import Graph
from g2gan_jax.exporting.onnx.primitives import convert
from g2gan_jax.inference.model import Model
from g2gan_jax.model.styles import STYLE_SIZE

_OPSET, _IR_VERSION = 18, 8  # Those of ONNX Runtime 1.14.


def onnx_file(model: Model) -> bytes:
    """It takes `images` of any size and label vectors, and a `style` if the model has any."""
    multiple, graph = model.generator.design.multiple, Graph()
    n, h, w = jax.export.symbolic_shape("n, h, w")
    shapes = [(n, multiple * h, multiple * w, 3), (n, len(model.domains)), *[(n, STYLE_SIZE)] * model.has_styles]
    apply = functools.partial(model.apply, jax.device_get(model.params))
    traced = jax.make_jaxpr(apply)(*(jax.ShapeDtypeStruct(shape, jnp.float32) for shape in shapes))

    # A trace cannot tell whether a side halves evenly, so the generator's padding is done around it.
    size, zero = graph.add("Shape", "images", start=1, end=3), np.zeros(1, np.int64)
    padding = graph.add("Mod", graph.add("Neg", size), zero + multiple)
    padded = graph.add("Pad", "images", graph.add("Concat", zero.repeat(5), padding, zero, axis=0), mode="edge")
    for axis, name in enumerate("nhw"):
        length = graph.add("Shape", padded, start=axis, end=axis + 1)
        graph.dimensions[name] = graph.add("Div", length, zero + (multiple if axis else 1))

    def floats(name: str, *shape: int | str) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

    values = [padded, "labels"]
    inputs = [floats("images", "batch", "height", "width", 3), floats("labels", "batch", len(model.domains))]
    if model.has_styles:  # An input that is also a constant may be left out.
        inputs.append(floats(graph.constant(np.zeros((1, STYLE_SIZE), np.float32), "style"), "styles", STYLE_SIZE))
        values.append(graph.add("Expand", "style", graph.integers(shapes[2])))
    (result,) = convert(graph, traced, values)
    graph.add("Slice", result, zero.repeat(2), size, np.arange(1, 3), output="outputs")

    nodes, constants = graph.needed_for("outputs")
    whole = helper.make_graph(nodes, "g2gan", inputs, [floats("outputs", "batch", "height", "width", 3)], constants)
    versions = {"opset_imports": [helper.make_opsetid("", _OPSET)], "ir_version": _IR_VERSION}
    return helper.make_model(
        whole, producer_name="g2gan-jax", producer_version=__version__, **versions
    ).SerializeToString()
