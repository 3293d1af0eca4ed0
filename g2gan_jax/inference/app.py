"""A model as a page in the browser, on Gradio."""

import html
import tempfile
from collections.abc import Awaitable, Callable
from pathlib import Path

import gradio as gr
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import Response

from g2gan_jax.domains import folder_name
from g2gan_jax.errors import UserError
from g2gan_jax.inference.files import Job
from g2gan_jax.inference.model import Model
from g2gan_jax.inference.options import MAX_STRENGTH
from g2gan_jax.io.decoding import SUFFIXES
from g2gan_jax.io.storage import whole_file

_HOST = "127.0.0.1"
_KEPT_SECONDS = 3600


def serve(model: Model, port: int) -> None:
    """Returns at Ctrl-C, having removed the pictures that passed through."""
    guards = [
        Middleware(TrustedHostMiddleware, allowed_hosts=[_HOST, "localhost"]),
        Middleware(BaseHTTPMiddleware, dispatch=_forbid_other_sites),
    ]
    with tempfile.TemporaryDirectory() as scratch:
        page = _page(model, Path(scratch))
        try:
            page.launch(
                server_name=_HOST, server_port=port, share=False, ssr_mode=False, mcp_server=False, quiet=True,
                prevent_thread_lock=True, enable_monitoring=False, footer_links=[], max_file_size="500mb",
                theme=gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["monospace"]),
                app_kwargs={"middleware": guards},
            )  # fmt: skip
        except OSError:
            raise UserError(f"Port {port} is taken. Choose another with --port.") from None
        print(f"Open http://{_HOST}:{port} in a browser on this machine. Ctrl-C stops it.", flush=True)
        page.block_thread()


def _page(model: Model, scratch: Path) -> gr.Blocks:
    targets = list(model.labels.targets())

    def translate(path: str | None, strength: float) -> list[tuple[str, str]]:
        if path is None:
            return []
        job, folder = Job(model, targets, [strength]), scratch / Path(path).parent.name
        files = [folder / f"{Path(path).stem[:40]}-{folder_name(target)}.png" for target in targets]
        try:
            for file, (_, contents) in zip(files, job.results(job.read(Path(path)), "png"), strict=True):
                with whole_file(file) as opened:
                    opened.write(contents)
        except UserError as error:
            reason = f"Cannot read {Path(path).name}: {getattr(error, 'reason', error)}."
            raise gr.Error(html.escape(reason), print_exception=False) from None
        return [(str(file), target) for file, target in zip(files, targets, strict=True)]

    with gr.Blocks(title="G²GAN", analytics_enabled=False, delete_cache=(_KEPT_SECONDS, _KEPT_SECONDS)) as page:
        gr.Markdown("# G²GAN\nDrop in a picture to see it in every domain. Click a result to enlarge or download it.")
        with gr.Row():
            picture = gr.File(label="Picture", file_types=list(SUFFIXES), height=140)
            strength = gr.Slider(0, MAX_STRENGTH, 1, step=0.05, label="Strength")
        results = gr.Gallery(
            label="Translations",
            show_label=False,
            columns=min(len(targets), 4),
            height="auto",
            object_fit="contain",
            buttons=["download"],
        )
        gr.on([picture.change, strength.change], translate, [picture, strength], results, trigger_mode="always_last")
    return page


async def _forbid_other_sites(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
    """Gradio's page would fetch a script from another site."""
    response = await proceed(request)
    response.headers["Content-Security-Policy"] = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:"
    return response
