"""Who gets in, and what they may read."""

import dataclasses
from pathlib import Path

import httpx
import pytest
from conftest import ROOT, finish, spawn
from hypothesis import given
from hypothesis import strategies as st
from samples import ANSWER, BRIDGE, QUESTION

from research_engine.core.records import Request
from research_engine.core.settings import Settings
from research_engine.web.app import create_app
from research_engine.web.offer import Offer
from research_engine.web.uploads import safe_name

TOKEN = "sesame-0123456789"
ASKED = {"question": QUESTION, "depth": "quick"}


def client(url="http://127.0.0.1:8800", served=None, **settings):
    """In process: the address is only a name in the request."""
    app = create_app(Offer(dataclasses.replace(Request(""), **served or {}), Settings.load(**settings)))
    return httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url=url)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8800", "Origin": "http://localhost:8800"}, 200),
        ({"Host": "[::1]:8800"}, 200),
        ({"Host": "evil.example:8800"}, 403),
        ({"Host": "127.0.0.1.evil.example"}, 403),
        ({"Origin": "http://evil.example"}, 403),
        ({"Origin": "http://127.0.0.1:3000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Origin": "https://notes.example"}, 200),
    ],
)
async def test_a_foreign_host_or_origin_is_refused(headers, status):
    reply = await client(allowed_origins=frozenset(["https://notes.example"])).get(
        "/api/runs", headers=headers
    )
    assert reply.status_code == status
    assert "default-src 'none'" in reply.headers["Content-Security-Policy"]
    allowed = "https://notes.example" if "notes" in str(headers) else None
    assert reply.headers.get("Access-Control-Allow-Origin") == allowed


async def test_beyond_loopback_a_token_is_needed(research):
    assert "RESEARCH_TOKEN" in research("serve", "--host", "0.0.0.0").error
    reply = await client("http://192.0.2.7:8800").get("/", headers={"Host": "localhost"})
    assert (reply.status_code, "RESEARCH_TOKEN" in reply.text) == (403, True)


async def test_the_token_is_taken_as_a_header_or_traded_for_a_cookie():
    http = client("http://192.0.2.7:8800", token=TOKEN)
    for path, status in (("/health", 200), ("/api/runs", 401), ("/?token=wrong", 401), ("/v1/models", 401)):
        assert (await http.get(path)).status_code == status
    assert (await http.get("/v1/models", headers={"Authorization": f"Bearer {TOKEN}"})).status_code == 200
    entry = await http.get(f"/?token={TOKEN}")
    assert (entry.headers["Location"], TOKEN in str(entry.headers.raw)) == ("/", False)
    assert (await http.get("/api/runs")).status_code == 200


async def test_only_served_folders_are_read(model, notes, tmp_path):
    (folder := tmp_path / "served").mkdir()
    for name in ("inside.txt", ".hidden.txt"):
        (folder / name).write_text(BRIDGE)
    (folder / "link.bin").symlink_to(notes)
    http = client(served={"data_dirs": (folder,)})
    for path in (str(notes), "../bridge.txt", "link.bin", ".hidden.txt", "/no/such/file", "\0"):
        assert (await http.post("/api/research", json=ASKED | {"files": [path]})).status_code == 403
    assert (await http.post("/api/research", json=ASKED | {"uploads": ["../.."]})).status_code == 404
    assert (await http.post("/api/research", json=ASKED | {"out": "/tmp"})).status_code == 422
    for fields in ({}, {"files": ["inside.txt"]}):
        assert (await http.post("/api/research", json=ASKED | fields)).json()["answer"] == ANSWER


async def test_a_run_of_the_shell_opens_no_path_to_the_api(model, notes):
    result = finish(spawn("--json", "--depth", "quick", QUESTION, "--file", notes)).result
    for method, route in (("GET", "sources/1/original"), ("POST", "resume")):
        assert (await client().request(method, f"/api/runs/{result['id']}/{route}")).status_code == 403


async def test_a_caller_s_url_must_be_public(model, serve):
    private = serve(lambda exchange: exchange.reply(BRIDGE))
    reply = await client().post("/api/research", json=ASKED | {"urls": [private.url]})
    assert ("not a public address" in reply.json()["error"], private.requests) == (True, [])


async def test_an_upload_past_the_limit_is_refused_with_or_without_a_length(tmp_path):
    async def endless():
        yield b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
        while True:
            yield b"x" * 10_000

    http = client(upload_limit_mb=0.01)
    sized = await http.post("/api/uploads", files={"file": ("a.txt", "x" * 50_000)})
    unsized = await http.post(
        "/api/uploads", content=endless(), headers={"Content-Type": "multipart/form-data; boundary=b"}
    )
    assert (sized.status_code, unsized.status_code, "UPLOAD_LIMIT_MB" in unsized.text) == (413, 413, True)
    assert not (tmp_path / "home/uploads").exists()


@given(st.text(max_size=400) | st.sampled_from(["../../x", "..", "C:\\a\\..\\b.txt", ".env", "NUL.txt"]))
def test_an_upload_s_name_is_one_visible_part(given_name):
    name = safe_name(given_name)
    assert Path(name).parts == (name,) and not name.startswith(".") and "\\" not in name
    assert len(name.encode()) < 255


async def test_no_reply_holds_a_key(model, web):
    http = client(llm_api_key="hunter2", searxng_url=web.url.replace("//", "//me:hunter2@"))
    run = (await http.post("/api/research", json=ASKED)).json()["id"]
    for path in (
        "/api/health",
        "/api/sources",
        "/openapi.json",
        f"/api/runs/{run}",
        f"/api/runs/{run}/events",
    ):
        assert "hunter2" not in (await http.get(path)).text


def test_the_container_makes_a_token_keeps_it_and_prints_its_url(tmp_path, monkeypatch):
    (stub := tmp_path / "research").write_text('#!/bin/sh\necho "$1 with $RESEARCH_TOKEN"\n')
    stub.chmod(0o755)
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    first, second = (finish(spawn(command=[ROOT / "scripts/container.sh"])).out for _ in range(2))
    token = (tmp_path / "home/token").read_text().strip()
    assert first == second == f"Open http://127.0.0.1:8800/?token={token}\nserve with {token}\n"


def test_a_server_without_the_web_takes_up_no_run_that_would_search_it(ask, model, web, start_site):
    run, site = ask().result["id"], start_site("--no-web")
    for path, body in [(f"/api/runs/{run}/resume", None), ("/api/runs", {"question": "Who?", "web": True})]:
        refusal = site.post(path, json=body)
        assert (refusal.status_code, "--no-web" in refusal.text) == (403, True)
