"""The context of servers that tell it only by routes of their own."""

import pytest

from research_engine.core.settings import Settings
from research_engine.inference.endpoint import ASSUMED_CONTEXT, describe


async def context(serve, routes):
    def respond(exchange):
        known = {"/v1/models": {"data": [{"id": "qwen"}]}} | routes(exchange.server.requests)
        exchange.reply(known.get(exchange.route, "no"), 200 if exchange.route in known else 404)

    return (await describe(f"{serve(respond).url}/v1", None, Settings(), print)).context


async def test_ollama_loads_the_model_and_then_tells_its_context(serve):
    def routes(requests):
        loaded = any(request.body == {"model": "qwen"} for request in requests)
        models = [{"name": "other", "context_length": 2048}, {"name": "qwen:latest", "context_length": 32768}]
        return {"/api/ps": {"models": models[: 1 + loaded]}, "/api/generate": {"done": True}}

    assert await context(serve, routes) == 32768


@pytest.mark.parametrize(
    ("card", "size"),
    [({"loaded_context_length": 16384}, 16384), ({}, ASSUMED_CONTEXT), ({"id": []}, ASSUMED_CONTEXT)],
)
async def test_lm_studio_tells_what_is_loaded_and_not_the_most_that_could_be(serve, card, size):
    listing = {"data": [{"id": "qwen", "max_context_length": 131072} | card]}
    assert await context(serve, lambda _: {"/api/v0/models": listing}) == size
