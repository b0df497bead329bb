"""Errors as HTTP replies: `{"error": "what failed, and what to do"}`, OpenAI's shape, or a page."""

import json
from typing import Any

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from research_engine.core import errors
from research_engine.engine.request import too_long
from research_engine.web.pages import error_page, wants_a_page

_STATUSES: list[tuple[type[Exception], int]] = [
    (errors.NotFoundError, 404),
    (errors.ForbiddenError, 403),
    (errors.ConflictError, 409),
    (errors.QueueFullError, 429),
    (errors.UsageError, 400),
    (errors.UnreadableError, 422),
    (errors.ServiceError, 503),
    (errors.StorageError, 507),
]
RETRY_SECONDS = 30


class Fault(BaseModel):
    error: str
    field: str | None = None  # of the question, if one alone is at fault


DOCUMENTED: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Fault, "description": "The request is at fault, or the queue is full (429)."},
    "5XX": {"model": Fault, "description": "A service is down (503), or the disk is full (507)."},
}


def status_of(error: BaseException) -> int:
    return next((status for kind, status in _STATUSES if isinstance(error, kind)), 500)


def openai_error(status: int, message: str) -> dict[str, object]:
    kind = "invalid_request_error" if status < 500 else "server_error"
    return {"error": {"message": message, "type": kind, "code": status}}


def error_response(request: Request, status: int, message: str, field: str | None = None) -> Response:
    if wants_a_page(request):
        return error_page(status, message)
    fault = Fault.model_construct(error=message, field=field).model_dump(exclude_none=True)
    body = openai_error(status, message) if request.scope["path"].startswith("/v1/") else fault
    headers = {"Retry-After": str(RETRY_SECONDS)} if status == 429 else {}
    if status == 503:  # or OpenAI's clients would start the same run twice more
        headers["X-Should-Retry"] = "false"
    return Response(json.dumps(body), status, headers, "application/json")


def handle_faults(app: FastAPI) -> None:
    @app.exception_handler(errors.ResearchError)
    async def ours(request: Request, error: errors.ResearchError) -> Response:
        field = error.field if isinstance(error, errors.FieldError) else None
        return error_response(request, status_of(error), str(error), field)

    @app.exception_handler(Exception)
    async def unforeseen(request: Request, error: Exception) -> Response:
        remedy = "Try again; the server's log has the details."
        return error_response(
            request, 500, f"The server met a fault of its own ({type(error).__name__}). {remedy}"
        )

    @app.exception_handler(HTTPException)
    async def plain(request: Request, error: HTTPException) -> Response:
        is_lost = error.status_code == 404 and wants_a_page(request)
        detail = "There is nothing at this address." if is_lost else error.detail
        response = error_response(request, error.status_code, detail)
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        if request.scope["path"] == "/run":
            return error_response(request, 400, "topic is required")
        first = error.errors()[0]
        if first["type"] == "string_too_long" and first["loc"][-1] in ("question", "message"):
            return error_response(request, 422, too_long(first["input"]))
        problems = (
            f"{'.'.join(map(str, e['loc'][1:])) or e['loc'][0]}: {e['msg']}" for e in error.errors()[:5]
        )
        return error_response(request, 422, "; ".join(problems) + ". See /openapi.json.")
