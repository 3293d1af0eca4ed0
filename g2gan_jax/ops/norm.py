"""Instance normalisation, with a gradient that passes over the feature map as seldom as it can."""

import flax.linen as nn
import jax

from g2gan_jax.ops.padding_mask import PaddingMask

_EPSILON = 1e-5


class InstanceNorm(nn.Module):
    """Instance norm with a learned scale and offset."""

    @nn.compact
    def __call__(self, features: jax.Array, mask: PaddingMask) -> jax.Array:
        scale = self.param("scale", nn.initializers.ones, features.shape[-1:])
        offset = self.param("offset", nn.initializers.zeros, features.shape[-1:])
        if mask.extent is None:
            return jax.jit(instance_norm)(features, scale, offset)  # Norms of one shape are then traced only once.
        return mask.clear(_forward(features, scale, offset, mask.inside(features))[0])


@jax.custom_vjp
def instance_norm(features: jax.Array, scale: jax.Array, offset: jax.Array) -> jax.Array:
    """Normalises each channel of each NHWC image, then applies its `scale` and `offset`, both (C,)."""
    return _forward(features, scale, offset)[0]


def _forward(
    features: jax.Array, scale: jax.Array, offset: jax.Array, inside: jax.Array | None = None
) -> tuple[jax.Array, tuple[jax.Array, ...]]:
    mean = features.mean((1, 2), keepdims=True, where=inside)
    centred = features - mean
    inverse_std = jax.lax.rsqrt((centred * centred).mean((1, 2), keepdims=True, where=inside) + _EPSILON)
    gain = scale * inverse_std
    return centred * gain + offset, (centred, inverse_std, gain)


def _backward(saved: tuple[jax.Array, ...], grad: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
    centred, inverse_std, gain = saved
    pixels = centred.shape[1] * centred.shape[2]
    offset_grad = grad.sum((1, 2), keepdims=True)
    scale_grad = (grad * centred).sum((1, 2), keepdims=True) * inverse_std
    features_grad = gain * (grad - offset_grad / pixels - centred * (scale_grad * inverse_std / pixels))
    return features_grad, scale_grad.sum((0, 1, 2)), offset_grad.sum((0, 1, 2))


instance_norm.defvjp(_forward, _backward)
