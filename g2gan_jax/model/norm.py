"""Instance normalisation, with a gradient that passes over the feature map as seldom as it can."""

import flax.linen as nn
import jax

_EPSILON = 1e-5


class InstanceNorm(nn.Module):
    """Instance norm with a scale and an offset. With `conditional`, the label moves both."""

    conditional: bool

    @nn.compact
    def __call__(self, features: jax.Array, labels: jax.Array) -> jax.Array:
        batch, channels = len(features), features.shape[-1]
        scale = self.param("scale", nn.initializers.ones, (channels,))
        offset = self.param("offset", nn.initializers.zeros, (channels,))
        scale, offset = (jax.lax.broadcast(vector, (batch,)) for vector in (scale, offset))
        if self.conditional:
            shape = (labels.shape[-1], channels)
            scale += labels @ self.param("label_scale", nn.initializers.zeros, shape)
            offset += labels @ self.param("label_offset", nn.initializers.zeros, shape)
        return instance_norm(features, scale, offset)


@jax.custom_vjp
def instance_norm(features: jax.Array, scale: jax.Array, offset: jax.Array) -> jax.Array:
    """Normalises each channel of each NHWC image, then applies its `scale` and `offset`, both (N, C)."""
    return _forward(features, scale, offset)[0]


def _forward(features: jax.Array, scale: jax.Array, offset: jax.Array) -> tuple[jax.Array, tuple[jax.Array, ...]]:
    mean = features.mean((1, 2), keepdims=True)
    centred = features - mean
    inverse_std = jax.lax.rsqrt((centred * centred).mean((1, 2), keepdims=True) + _EPSILON)
    gain = scale[:, None, None] * inverse_std
    return centred * gain + offset[:, None, None], (centred, inverse_std, gain)


def _backward(saved: tuple[jax.Array, ...], grad: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
    centred, inverse_std, gain = saved
    pixels = centred.shape[1] * centred.shape[2]
    offset_grad = grad.sum((1, 2), keepdims=True)
    scale_grad = (grad * centred).sum((1, 2), keepdims=True) * inverse_std
    features_grad = gain * (grad - offset_grad / pixels - centred * (scale_grad * inverse_std / pixels))
    return features_grad, scale_grad[:, 0, 0], offset_grad[:, 0, 0]


instance_norm.defvjp(_forward, _backward)
