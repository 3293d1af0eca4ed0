"""The server. It makes small previews at strength 1, which the page blends itself, and full size only to download."""

import dataclasses
import io
import socket
from collections.abc import Awaitable, Callable, Sequence

import numpy as np
import uvicorn
from PIL import Image
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from g2gan_jax.errors import UserError
from g2gan_jax.inference.model import Model
from g2gan_jax.inference.options import MAX_STRENGTH, Options
from g2gan_jax.io.decoding import SUFFIXES
from g2gan_jax.io.images import eight_bit, encode
from g2gan_jax.serving.uploads import ForgottenError, Upload, Uploads

_HOST, _MOST_BYTES = "127.0.0.1", 500 * 10**6
_HEADERS = {
    "Content-Security-Policy": "default-src 'self' blob: data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",  # Nor does the browser keep a picture on disk.
}


def serve(model: Model, name: str, examples: Sequence[Image.Image], port: int) -> None:
    """Returns at Ctrl-C."""
    try:
        listening = socket.create_server((_HOST, port))
    except OSError as error:
        raise UserError(f"Cannot use port {port}: {error.strerror}. Choose another with --port.") from None
    print(f"Open http://{_HOST}:{port} in a browser on this machine. Ctrl-C stops it.", flush=True)
    config = uvicorn.Config(_Site(model, name, examples).app(), log_level="error", timeout_graceful_shutdown=1)
    uvicorn.Server(config).run([listening])


@dataclasses.dataclass(frozen=True)
class _Site:
    model: Model
    name: str
    examples: Sequence[Image.Image]
    uploads: Uploads = dataclasses.field(default_factory=Uploads)

    def app(self) -> Starlette:
        routes = [
            *(Route(f"/{each.__name__}", each) for each in (self.about, self.original, self.preview, self.download)),
            Route("/examples/{number:int}", self.example),
            Route("/uploads", self.upload, methods=["PUT"]),  # A browser lets no other site send a PUT.
            Mount("/", StaticFiles(packages=[(__package__, "page")], html=True)),
        ]
        guards = [
            Middleware(TrustedHostMiddleware, allowed_hosts=[_HOST, "localhost"]),
            Middleware(BaseHTTPMiddleware, dispatch=_with_headers),
        ]
        handlers = {
            ForgottenError: lambda *_: PlainTextResponse("Send the picture again.", 410),
            ValueError: lambda _, error: PlainTextResponse(str(getattr(error, "reason", error)), 400),
        }
        return Starlette(routes=routes, middleware=guards, exception_handlers=handlers)

    def about(self, _: Request) -> Response:
        model = self.model
        about = {
            "name": self.name,
            "targets": [*model.labels.targets()],
            "scale": model.scale,
            "styles": model.has_styles,
        }
        return JSONResponse(about | {"examples": len(self.examples), "suffixes": [*SUFFIXES], "strength": MAX_STRENGTH})

    def example(self, request: Request) -> Response:
        return _jpeg(np.asarray(self.examples[request.path_params["number"] % len(self.examples)]))

    async def upload(self, request: Request) -> Response:
        if not 0 < int(request.headers.get("content-length", 0)) <= _MOST_BYTES:
            raise UserError(f"it is empty, or over {_MOST_BYTES // 10**6} MB")
        return PlainTextResponse(self.uploads.add(Upload(self.model, await request.body())))

    def original(self, request: Request) -> Response:
        return _jpeg(self.uploads[request.query_params.get("picture", "")].preview)

    def preview(self, request: Request) -> Response:
        picture, target, options = self._asked(request)
        scale = self.model.choose_scale(picture.pixels, target, picture.copy)[0]  # The one that the download will have.
        return _jpeg(
            next(self.model.translations(picture.preview, [target], [1], dataclasses.replace(options, scale=scale)))
        )

    def download(self, request: Request) -> Response:
        picture, target, options = self._asked(request)
        strengths = [float(request.query_params.get("strength", 1))]
        result = next(self.model.translations(picture.pixels, [target], strengths, options))
        return Response(encode(result, "png", self.model.levels_of(target)), media_type="image/png")

    def _asked(self, request: Request) -> tuple[Upload, str, Options]:
        given = request.query_params
        style = self.model.steered(
            int(given["seed"]) if "seed" in given else None,
            style=self.uploads[given["reference"]].style if "reference" in given else None,
        )
        mask = self.uploads[given["mask"]].mask if "mask" in given else None
        return self.uploads[given.get("picture", "")], given.get("to", ""), Options(styles=[style], mask=mask)


def _jpeg(pixels: np.ndarray) -> Response:
    Image.fromarray(eight_bit(pixels)).save(file := io.BytesIO(), "JPEG", quality=95, subsampling=0)
    return Response(file.getvalue(), media_type="image/jpeg")


async def _with_headers(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
    response = await proceed(request)
    response.headers.update(_HEADERS)
    return response
