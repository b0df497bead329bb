"""Conversations as they are stored: their files, and deleting them with their run."""

import shutil
import sys
from pathlib import Path

import pytest
from samples import ANSWER, BRIDGE, QUESTION
from servers import fails

from research_engine.chat import reply
from research_engine.chat.conversation import Conversation, delete_run
from research_engine.core.errors import ConflictError, NotFoundError, ServiceError, UnreadableError
from research_engine.core.records import Request
from research_engine.core.settings import Settings
from research_engine.engine import Engine
from research_engine.runs.folder import RunFolder

NOTHING = Request("?", web=False)


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def run(ask, model, notes):
    return RunFolder(Path(ask("--file", notes).result["folder"]))


async def said(conversation, message=QUESTION):
    async with Engine(Settings.load()) as engine:
        return await reply(engine, conversation, message, lambda _: None)


def test_a_run_goes_with_its_follow_ups_unless_one_of_them_is_working(home, run):
    namesake = RunFolder(Path(shutil.copytree(run.path, home / "batches/old" / run.path.name)))
    first, second, other = (Conversation.begin(home, NOTHING, report) for report in (run, run, namesake))
    for working in (run, first, second):
        with working.locked(), pytest.raises(ConflictError):
            delete_run(home, run)
        assert run.result().answer == ANSWER and len(list(home.glob("chats/*/conversation.json"))) == 3
    delete_run(home, run)
    assert (run.path.exists(), list(home.glob("chats/*"))) == (False, [other.folder.path])


def test_a_home_that_was_moved_keeps_its_follow_ups_with_their_run(home, run):
    name = Conversation.begin(home, NOTHING, run).id
    home = home.rename(home.with_name("moved"))
    report = Conversation.reopen(home, name).report
    assert report.result().answer == ANSWER
    delete_run(home, report)
    assert not list(home.glob("chats/*"))


def test_a_delete_that_was_killed_is_finished_by_the_next(home, monkeypatch):
    first, second, kept = (Conversation.begin(home, NOTHING) for _ in range(3))
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr("research_engine.chat.conversation.remove", sys.exit)
        first.delete()
    assert first.folder.path.exists()
    second.delete()
    assert list(home.glob("chats/*")) == [kept.folder.path]


async def test_a_message_does_not_bring_a_deleted_conversation_back(home):
    (conversation := Conversation.begin(home, NOTHING)).delete()
    with pytest.raises(NotFoundError):
        await said(conversation)
    assert not conversation.folder.path.exists()


async def test_files_are_added_for_later_turns_all_or_none(home, model, notes):
    conversation = Conversation.begin(home, NOTHING)
    with pytest.raises(UnreadableError):
        conversation.add_files([notes, Path("missing.txt")])
    assert "no sources" in (await said(conversation)).answer
    conversation.add_files([notes, Path(notes.name)])
    reopened = Conversation.reopen(home, conversation.id)
    assert reopened.request.files == conversation.request.files == (notes,)
    assert (await said(reopened)).answer == ANSWER


async def test_turns_store_their_file_once_and_each_stands_alone(home, model, notes, tmp_path):
    conversation = Conversation.begin(home, Request("?", files=(notes,), web=False))
    async with Engine(Settings.load()) as engine:
        turns = [await reply(engine, conversation, QUESTION, lambda _: None) for _ in range(4)]
        model.script = [fails(400, "down")]
        with pytest.raises(ServiceError):
            await reply(engine, conversation, QUESTION, lambda _: None)
    files = (
        file for file in conversation.folder.path.rglob("*") if file.is_file() and file.suffix != ".json"
    )
    assert len({file.stat().st_ino for file in files if BRIDGE.encode() in file.read_bytes()}) == 1
    moved = RunFolder(conversation.run_folder(turns[2].run).path.rename(tmp_path / "moved"))
    conversation.delete()
    assert moved.source_text(moved.result().sources[0]).strip() == BRIDGE


async def test_an_edited_source_is_not_handed_on_to_later_turns(home, model, notes):
    conversation = Conversation.begin(home, Request("?", files=(notes,), web=False))
    (conversation.run_folder((await said(conversation)).run).path / "sources/1.txt").write_text("Edited.")
    assert conversation.run_folder((await said(conversation)).run).text("sources/1.txt").strip() == BRIDGE


def upload(site, name, text=BRIDGE):
    return site.post("/api/uploads", files={"file": (name, text)}).json()["id"]


def send(site, chat, message=QUESTION, **fields):
    return site.post(f"/api/chats/{chat}/messages", json={"message": message} | fields)


def test_one_whose_first_message_failed_is_listed_after_a_restart(site, start_site, model, home):
    model.script = [fails(400, "down")]
    chat = site.post("/api/chats", json={}).json()["id"]
    assert send(site, chat, uploads=[upload(site, "bridge.txt")]).status_code == 503
    site.stop()
    site = start_site()
    assert [(c["id"], c["title"]) for c in site.get("/api/chats").json()] == [(chat, QUESTION)]
    assert site.get(f"/api/chats/{chat}").json()["unanswered"]["message"] == QUESTION
    site.delete(f"/api/chats/{chat}")
    assert [*home.glob("uploads/*"), *home.glob("chats/*")] == []


def test_a_damaged_one_can_be_deleted(site, home):
    chat = site.post("/api/chats", json={}).json()["id"]
    (home / "chats" / chat / "conversation.json").write_text("{")
    assert [listed["id"] for listed in site.get("/api/chats").json()] == [chat]
    assert site.delete(f"/api/chats/{chat}").status_code == 204
    assert list(home.glob("chats/*")) == []


def test_the_uploads_of_follow_ups_go_with_the_report(site, home):
    run = site.ended(site.begin())["id"]
    chat = site.post("/api/chats", json={"run": run}).json()["id"]
    send(site, chat, uploads=[upload(site, "bridge.txt")])
    assert site.get(f"/api/chats/{chat}").json()["unanswered"] is None and list(home.glob("uploads/*"))
    site.delete(f"/api/runs/{run}")
    assert list(home.glob("uploads/*")) == []


def test_a_removed_file_is_not_read_on_from_the_last_answer(site, model, home):
    uploads = [upload(site, "bridge.txt"), upload(site, "soup.txt", "Leek soup needs an hour on the stove.")]
    chat = site.post("/api/chats", json={"uploads": uploads}).json()
    first = send(site, chat["id"]).json()
    assert first["answer"] == ANSWER
    address = f"/api/chats/{chat['id']}/files/{chat['files'][0]['id']}"
    assert [site.delete(address).status_code for _ in range(2)] == [204, 404]
    assert [file.name for file in home.glob("uploads/*/*")] == ["soup.txt"]
    assert send(site, chat["id"]).json()["route"] == "refused_irrelevant"
    assert "Ingrid" in site.get(f"/api/runs/{first['run']}/sources/1").text


async def test_a_turn_opens_by_saying_that_the_web_was_not_searched(home, model, web, notes):
    web.respond = lambda exchange: exchange.reply("", 500)
    turn = await said(Conversation.begin(home, Request("?", files=(notes,), web=True)))
    assert turn.notice.startswith("The web was not searched") and turn.answer == f"{turn.notice} {ANSWER}"
