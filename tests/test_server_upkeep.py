"""What the server keeps, clears and refuses, so that nothing is lost and no request holds up the rest."""

import ast
import io
import os
import re
import time

import pytest
from conftest import ROOT, wait_until
from samples import BRIDGE, QUESTION

from research_engine.core.errors import StorageError
from research_engine.web.chat_clients import chore_reply
from research_engine.web.uploads import Uploads


def uploaded(site, name):
    return site.post("/api/uploads", files={"file": (name, BRIDGE)}).json()["id"]


def test_an_upload_that_nothing_uses_is_cleared_after_a_day(site, start_site, tmp_path):
    asked, chatted, forgotten, fresh = (uploaded(site, f"{name}.txt") for name in "abcd")
    site.ended(site.begin(uploads=[asked]))
    site.post("/api/chats", json={"uploads": [chatted]})
    site.delete(f"/api/uploads/{asked}")
    for path in tmp_path.glob("home/uploads/*/[abc].txt"):
        os.utime(path, (time.time() - 90_000,) * 2)
    site = start_site()
    wait_until(lambda: site.get(f"/api/uploads/{forgotten}").status_code == 404)
    assert [site.get(f"/api/uploads/{kept}").status_code for kept in (asked, chatted, fresh)] == [200] * 3


def test_an_upload_that_breaks_off_leaves_nothing(tmp_path):
    class Broken(io.BytesIO):
        def read(self, size):
            assert uploads.paths() == []
            raise OSError(28, "No space left on device")

    with pytest.raises(StorageError, match="No space"):
        (uploads := Uploads(tmp_path / "uploads")).save("a.txt", Broken())
    assert list(uploads.folder.iterdir()) == []


def test_a_restart_finishes_reading_and_embedding_the_library(site, start_site, serve, monkeypatch, tmp_path):
    site.post("/api/library", files={"file": ("read.txt", BRIDGE)})
    Uploads(tmp_path / "home/library-files").save("saved.txt", io.BytesIO(b"A ferry runs there now."))

    def embed(exchange):
        texts = (exchange.body or {}).get("input", [])
        exchange.reply(
            {"data": [{"id": "e", "index": n, "embedding": [1, 0]} for n, _ in enumerate(texts or "?")]}
        )

    monkeypatch.setenv("EMBED_BASE_URL", f"{serve(embed).url}/v1")
    site = start_site()
    wait_until(lambda: [entry["embedded"] for entry in site.get("/api/library").json()] == [True, True])


def test_a_long_document_is_read_whole_by_its_parts(site):
    text = "\n\n".join(f"Remark {n} is about 😀 bridges." for n in range(4000))
    path, parts = (
        f"/api/library/{site.post('/api/library', files={'file': ('a.txt', text)}).json()['id']}/text",
        [],
    )
    while not parts or parts[-1]["next"]:
        parts.append(site.get(path, params={"start": parts[-1]["next"] if parts else 0}).json())
    assert len(parts) > 2 and "".join(part["after"] for part in parts).strip() == text


def test_a_damaged_library_does_not_keep_the_web_from_being_asked(model, web, start_site, tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home/library.sqlite3").write_text("not a database " * 100)
    site = start_site()
    assert "damaged" in site.get("/api/sources").json()["library_warnings"][0]
    assert site.ended(site.begin())["status"] == "answered"


def test_a_queued_follow_up_keeps_its_report_and_its_conversation(stalled, site, model):
    slow, model.script = model.script, model.script[1:]
    run = site.ended(site.begin())["id"]
    model.script = slow
    site.begin()
    chat = site.post("/api/chats", json={"run": run}).json()["id"]
    assert (
        site.post(f"/api/chats/{chat}/messages", json={"message": QUESTION, "wait": False}).status_code == 202
    )
    assert [site.delete(path).status_code for path in (f"/api/runs/{run}", f"/api/chats/{chat}")] == [
        409,
        409,
    ]
    assert site.get(f"/api/runs/{run}").json()["status"] == "answered"


def test_a_body_of_countless_values_is_refused_and_a_long_history_is_not(site):
    assert (
        site.post("/v1/chat/completions", json={"model": "research", "messages": [1] * 400_000}).status_code
        == 413
    )
    answer = f"It is so.\n## Sources\n1. {'http://' * 250_000} x"
    messages = [("user", QUESTION), ("assistant", answer), ("user", QUESTION)]
    body = {
        "model": "research-quick",
        "messages": [{"role": role, "content": text} for role, text in messages],
    }
    assert "Halvorsen" in site.post("/v1/chat/completions", json=body).text
    assert chore_reply("### Task: ### Chat History" + "\nUSER:" * 300_000)


def test_the_browser_has_its_own_words_for_every_flag_and_command_in_a_cure():
    advice = (ROOT / "static/advice.js").read_text()
    # The browser has no way to these: it picks no model, folder, archive, language or length.
    unreachable = (
        "--zim",
        "--language",
        "--out",
        "--embeddings",
        "--pooling",
        "--install",
        "`research models",
    )
    missing = set()
    for file in ROOT.glob("research_engine/**/*.py"):
        if {"cli", "evaluation"}.isdisjoint(file.relative_to(ROOT).parts):
            tree = ast.parse(file.read_text())
            docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
            for node in set(ast.walk(tree)) - docstrings:
                if isinstance(node, ast.Constant) and isinstance(node.value, str):
                    named = re.findall(r"(?<=\w )--[a-z][a-z-]+|`research [a-z]+", node.value)
                    missing |= {(file.name, n) for n in named if n not in advice and n not in unreachable}
    assert missing == set()


def test_a_turn_names_a_file_that_it_could_not_read(site):
    broken = site.post("/api/uploads", files={"file": ("broken.pdf", "%PDF-")}).json()["id"]
    chat = site.post("/api/chats", json={"uploads": [broken, uploaded(site, "a.txt")]}).json()["id"]
    turn = site.post(f"/api/chats/{chat}/messages", json={"message": QUESTION}).json()
    assert turn["route"] == "answer" and turn["remark"].startswith("broken.pdf could not be read")
