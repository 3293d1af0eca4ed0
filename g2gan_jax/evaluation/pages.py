"""Self-contained HTML pages, from `templates/`."""

import base64
import io

import jinja2
import numpy as np
from PIL import Image


def render_page(template: str, **values: object) -> str:
    """Every value is escaped, so names stay text."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("g2gan_jax.evaluation"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(values)


def data_uri(pixels: np.ndarray) -> str:
    """A JPEG fine enough to show a checkerboard."""
    encoded = io.BytesIO()
    Image.fromarray(pixels).save(encoded, "JPEG", quality=95, subsampling=0)
    return f"data:image/jpeg;base64,{base64.b64encode(encoded.getvalue()).decode()}"
