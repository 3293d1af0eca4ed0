import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from g2gan_jax.ops import convolutions, winograd
from g2gan_jax.ops.compute import ComputeOptions, is_tuned
from g2gan_jax.ops.norm import instance_norm


def lax_conv(images, kernel, stride=1):
    pad = (kernel.shape[0] - 1) // 2
    nchw = jax.lax.conv(images.transpose(0, 3, 1, 2), kernel.transpose(3, 2, 0, 1), (stride, stride), [(pad, pad)] * 2)
    return nchw.transpose(0, 2, 3, 1)


def lax_transposed(images, kernel):
    batch, height, width, _ = images.shape
    doubled = jax.ShapeDtypeStruct((batch, 2 * height, 2 * width, kernel.shape[2]), images.dtype)
    return jax.linear_transpose(lambda x: lax_conv(x, kernel, 2), doubled)(images)[0]


def assert_same_with_gradients(function, reference, *shapes):
    rng = np.random.default_rng(0)
    inputs = [rng.standard_normal(shape, np.float32) for shape in shapes]
    cotangent = rng.standard_normal(jax.eval_shape(reference, *inputs).shape, np.float32)

    def everything(f, *inputs):
        value, pull_back = jax.vjp(f, *inputs)
        return value, *pull_back(cotangent)

    results = (jax.jit(functools.partial(everything, f))(*inputs) for f in (function, reference))
    for actual, expected in zip(*results, strict=True):
        np.testing.assert_allclose(actual, expected, rtol=0, atol=3e-5 * np.abs(expected).max())


def check_layer(kind, batch, height, width, inputs, outputs, tuned=True):
    images = (batch, height, width, inputs)
    if kind == "transposed":
        function = functools.partial(convolutions.convolve_transposed, compute=ComputeOptions(tuned))
        assert_same_with_gradients(function, lax_transposed, images, (4, 4, outputs, inputs))
    else:
        side, stride = kind
        function = functools.partial(convolutions.convolve, stride=stride, compute=ComputeOptions(tuned))
        reference = functools.partial(lax_conv, stride=stride)
        assert_same_with_gradients(function, reference, images, (side, side, inputs, outputs))


KINDS = [(3, 1), (4, 2), (7, 1), "transposed"]


@pytest.mark.parametrize("kind", KINDS, ids=str)
@pytest.mark.parametrize("shape", [(1, 64, 64, 16, 24), (2, 51, 46, 5, 3), (3, 2, 3, 1, 7)], ids=str)
def test_tuned_layers_equal_lax_conv(kind, shape):
    check_layer(kind, *shape)


@pytest.mark.parametrize(
    ("kind", "shape", "tile"),
    [
        ((3, 1), (1, 33, 35), (4, 4)),
        ((3, 1), (1, 23, 25), (4, 2)),
        ((3, 1), (2, 9, 11), (2, 2)),
        ((4, 2), (1, 67, 66), (4, 2)),
        ((4, 2), (2, 27, 30), (2, 2)),
        ("transposed", (1, 33, 35), (4, 2)),
        ("transposed", (2, 13, 15), (2, 2)),
    ],
    ids=str,
)
def test_wide_layers_take_smaller_tiles_on_fewer_pixels(kind, shape, tile, monkeypatch):
    plans, plan = [], winograd.plan
    monkeypatch.setattr(winograd, "plan", lambda *sizes: plans.append(sizes) or plan(*sizes))
    check_layer(kind, *shape, 130, 129)
    assert {sizes[3] for sizes in plans} == {tile}


@settings(max_examples=12)
@given(st.sampled_from(KINDS), st.integers(1, 3), *[st.integers(2, 70)] * 2, *[st.integers(1, 12)] * 2)
def test_tuned_layers_hold_for_any_size_and_width(kind, batch, height, width, inputs, outputs):
    check_layer(kind, batch, height, width, inputs, outputs)


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_stock_layers_equal_lax_conv(kind):
    check_layer(kind, 2, 9, 6, 3, 4, tuned=False)


@pytest.mark.parametrize("size", [(12, 9), (2, 5)])
def test_constant_planes_equal_a_tiled_label(size):
    def tiled(values, kernel):
        return lax_conv(jnp.broadcast_to(values[:, None, None], (2, *size, 4)), kernel)

    function = functools.partial(convolutions.convolve_constant, size=size)
    assert_same_with_gradients(function, tiled, (2, 4), (7, 7, 4, 5))


def test_resize_kernel_equals_doubling_then_convolving():
    assert_same_with_gradients(
        lambda images, kernel: convolutions.upsample_and_convolve(images, kernel, ComputeOptions(tuned=True)),
        lambda images, kernel: lax_conv(images.repeat(2, 1).repeat(2, 2), kernel),
        (2, 13, 14, 4),
        (3, 3, 4, 5),
    )


@pytest.mark.parametrize("size", [(8, 12), (7, 9), (1, 2)], ids=str)
def test_strided_patches_equal_lax_conv(size):
    assert_same_with_gradients(
        functools.partial(winograd.convolve_patches, stride=2),
        lambda images, kernel: jax.lax.conv_general_dilated(
            images, kernel, (2, 2), [(1, 1), (1, 1)], dimension_numbers=("NHWC", "HWIO", "NHWC")
        ),
        (2, *size, 3),
        (3, 3, 3, 5),
    )


def test_instance_norm_equals_its_formula_under_autodiff():
    def formula(x, scale, offset):
        normal = (x - x.mean((1, 2), keepdims=True)) / jnp.sqrt(x.var((1, 2), keepdims=True) + 1e-5)
        return normal * scale + offset

    assert_same_with_gradients(instance_norm, formula, (2, 5, 7, 3), (3,), (3,))


def test_tuned_is_the_default_on_a_cpu_only(monkeypatch):
    for backend, tuned in (("cpu", True), ("gpu", False), ("tpu", False)):
        monkeypatch.setattr(jax, "default_backend", lambda backend=backend: backend)
        assert [is_tuned(choice) for choice in ("auto", "tuned", "stock")] == [tuned, True, False]


@pytest.mark.parametrize(
    ("size", "padding", "tile"),
    [((3, 3), (0, 0), (4, 4)), ((5, 5), (2, 2), (4, 4)), ((1, 7), (0, 3), (1, 3)), ((3, 1), (1, 0), (4, 1))],
    ids=str,
)
def test_a_plan_holds_for_other_kernels_and_padding(size, padding, tile):
    plan = winograd.plan((17, 11), size, padding, tile)
    assert_same_with_gradients(
        lambda images, kernel: plan.convolve(images, plan.filters(kernel)),
        lambda images, kernel: jax.lax.conv_general_dilated(
            images, kernel, (1, 1), [(n, n) for n in padding], dimension_numbers=("NHWC", "HWIO", "NHWC")
        ),
        (2, 17, 11, 5),
        (*size, 5, 3),
    )
