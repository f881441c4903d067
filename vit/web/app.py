"""The FastAPI application and its routes."""

import base64
import hashlib
import re
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, FastAPI, Query, Request, Security
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, Response
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

from vit import __version__
from vit.errors import VitError
from vit.model.results import Result
from vit.model.tasks import TASKS
from vit.web import schema
from vit.web.service import Service

_ACTIVATION_TASKS = {task.activation: task for task in TASKS.values()}
TopK = Annotated[int, Query(ge=1, description="How many classes to list")]


def create_app(service: Service) -> FastAPI:
    app = FastAPIOffline(title="Image classifier", version=__version__, redoc_url=None)
    app.include_router(_create_model_router(service))
    for error_type in (HTTPException, RequestValidationError, VitError):
        app.add_exception_handler(error_type, _create_error_response)
    page = Path(__file__).with_name("page.html").read_text(encoding="utf-8")

    @app.get("/", include_in_schema=False)
    async def get_page() -> Response:
        return HTMLResponse(page, headers={"Content-Security-Policy": _build_content_security_policy(page)})

    @app.get("/health", name="health")
    async def get_health() -> schema.Health:
        """Needs no key, and responds while the queue is full."""
        return schema.Health(status="ok", explain=service.can_explain)

    return app


def _create_model_router(service: Service) -> APIRouter:
    config = service.classifier.config
    router = APIRouter(
        responses={
            status: {"description": text, "model": schema.Error} for status, text in schema.ERROR_DESCRIPTIONS.items()
        },
        # This only adds a field for the key to the OpenAPI page. `AccessPolicy` checks the key.
        dependencies=[Security(HTTPBearer(auto_error=False))] if service.access.api_key else [],
    )

    @router.post("/", response_model=list[schema.Score], openapi_extra=schema.IMAGE_BODY)
    async def classify(request: Request, top_k: TopK = 5) -> Response:
        """Hugging Face's image-classification protocol."""
        upload, logits, predictions = await service.classify_image(request, top_k)
        activation = upload.parameters.function_to_apply or config.task.activation
        scores = (
            logits if activation == "none" else _ACTIVATION_TASKS[activation].compute_scores(logits, config.temperature)
        )
        return JSONResponse([{"label": entry.label, "score": float(scores[entry.index])} for entry in predictions])

    @router.post("/predict", response_model=schema.Row, openapi_extra=schema.IMAGE_BODY)
    async def predict(request: Request, top_k: TopK = 5) -> Response:
        """A row of `vit predict --format jsonl`, with the decision."""
        upload, _, predictions = await service.classify_image(request, top_k)
        return JSONResponse(Result(upload.name, predictions).row())

    @router.post("/explain", response_class=_JpegResponse, openapi_extra=schema.IMAGE_BODY)
    async def explain(request: Request) -> Response:
        """The attention map, as a JPEG. An exported or optimized model returns 501."""
        return _JpegResponse(await service.explain_image(request))

    return router


class _JpegResponse(Response):
    media_type = "image/jpeg"


async def _create_error_response(request: Request, error: Exception) -> Response:
    """Return `{"error": cause}`, which Hugging Face's client displays."""
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, RequestValidationError):
        return JSONResponse({"error": "; ".join(f"{e['loc'][-1]}: {e['msg']}" for e in error.errors())}, 422)
    return JSONResponse({"error": str(error)}, 500)


def _build_content_security_policy(page: str) -> str:
    """Allow only the script in `page` and connections to this server, and forbid framing."""
    (script,) = re.findall(r"<script>(.*?)</script>", page, re.DOTALL)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return (
        f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; img-src blob: data:; "
        "connect-src 'self'; frame-ancestors 'none'"
    )
