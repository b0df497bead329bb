"""The web UI and HTTP API, for any ASGI server: `uvicorn app:app --port 8800`."""

from research_engine.web.app import create_app

app = create_app()
