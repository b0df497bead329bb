import json
import os
import sys
from pathlib import Path

import openai
import pytest
from author import TOPIC
from conftest import RESEARCH, finish, spawn, wait_until
from mcp import Client, StdioServerParameters
from samples import ANSWER, BRIDGE, QUESTION

ASKED = {"question": QUESTION, "depth": "quick"}


def test_research_returns_the_result_and_history_finds_and_deletes_it(site):
    result = site.post("/api/research", json=ASKED).json()
    assert (result["answer"], result["format"]) == (ANSWER, 5)
    assert [site.get("/api/runs", params={"q": q}).json()["total"] for q in ("velmora WHO", "tunnel")] == [
        1,
        0,
    ]
    cited = result["claims"][0]["citations"][0]
    found = site.get(f"/api/runs/{result['id']}/sources/1/excerpt", params=cited | {"page": 0}).json()
    assert (found["quote"], found["after"].split()[0]) == (cited["quote"], "The")
    chat = site.post("/api/chats", json={"run": result["id"]}).json()["id"]
    assert site.post(f"/api/chats/{chat}/messages", json={"message": QUESTION}).json()["answer"] == ANSWER
    assert site.delete(f"/api/runs/{result['id']}").status_code == 204
    assert site.get("/api/chats").json() == []
    assert (site.get(f"/api/runs/{result['id']}").status_code, Path(result["folder"]).exists()) == (
        404,
        False,
    )


def test_a_run_outlives_its_connection_and_its_events_replay(stalled, site):
    run = site.begin()
    with site.stream("GET", f"/api/runs/{run}/events") as stream:
        assert any("Writing" in line for line in stream.iter_lines())
    assert (
        site.delete(f"/api/runs/{run}").status_code == site.post(f"/api/runs/{run}/resume").status_code == 409
    )
    stalled.release.set()
    events = site.events(run)
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert [event["kind"] for event in events][-2:] == ["section", "finished"]
    assert site.events(run, **{"Last-Event-ID": "3"}) == events[3:]


def test_stop_closes_the_model_s_socket_and_the_run_resumes(stalled, site):
    run = site.begin()
    assert stalled.writing.wait(30)
    assert site.post(f"/api/runs/{run}/cancel").json()["status"] == "cancelled"
    assert stalled.closed.wait(2)
    site.post(f"/api/runs/{run}/resume")
    assert site.ended(run)["result"]["answer"] == ANSWER


def test_runs_queue_in_order_a_full_queue_refuses_and_a_restart_loses_none(
    stalled, web, start_site, monkeypatch
):
    monkeypatch.setenv("QUEUE_LIMIT", "2")
    site = start_site()
    first, second, third = (site.begin() for _ in range(3))
    refused = site.post("/api/runs", json=ASKED)
    assert (refused.status_code, "Retry-After" in refused.headers) == (429, True)
    assert [site.get(f"/api/runs/{run}").json()["place"] for run in (first, second, third)] == [None, 1, 2]
    site.post(f"/api/runs/{second}/cancel")
    assert site.get(f"/api/runs/{third}").json()["place"] == 1
    assert stalled.writing.wait(30)
    site.process.kill()
    site.process.wait()
    site = start_site()
    for run in (first, third):
        assert site.get(f"/api/runs/{run}").json()["status"] == "interrupted"
        site.post(f"/api/runs/{run}/resume")
        assert site.ended(run)["status"] == "answered"


def test_the_monitor_sees_a_run_of_another_process(site, ask):
    with site.stream("GET", "/api/events") as stream:
        run = ask().result["id"]
        events = (json.loads(line[5:]) for line in stream.iter_lines() if line.startswith("data:"))
        assert next(event for event in events if event["kind"] == "finished")["run"] == run


def test_health_names_the_cure_and_a_run_without_its_service_fails_cleanly(model, start_site):
    site = start_site()
    services = site.get("/api/health").json()["services"]
    assert site.get("/health").json() == {"status": "ok"}
    assert (services["model"]["ok"], services["search"]["ok"]) == (True, False)
    assert "SEARXNG_URL" in services["search"]["detail"]
    assert site.post("/api/research", json=ASKED).status_code == 503
    failed = site.post("/run", json={"topic": TOPIC})
    assert (failed.status_code, set(failed.json())) == (500, {"error", "detail"})


def test_a_briefing_needs_a_topic_and_three_verified_points(author, site):
    for body in ({}, {"topic": "  "}, {"topic": 3}):
        refused = site.post("/run", json=body)
        assert (refused.status_code, refused.json()) == (400, {"error": "topic is required"})
    briefing = site.post("/run", json={"topic": TOPIC}).json()
    # With no entailment model these claims are `unchecked`, which is not verified.
    assert (briefing["verdict"], briefing["iterations"], len(briefing["notes"])) == ("REVISE", 2, 3)
    assert len(author.calls) == 2


@pytest.mark.real
def test_a_briefing_is_approved_by_the_real_checker(author, real_models, start_site):
    briefing = start_site().post("/run", json={"topic": TOPIC}).json()
    assert (briefing["verdict"], len(set(briefing["summary"]["keyPoints"]))) == ("APPROVED", 3)


def test_evaluate_answers_from_the_file_alone(site, web):
    reply = site.post(
        "/api/evaluate", data={"query": QUESTION, "depth": "quick"}, files={"file": ("b.txt", BRIDGE)}
    ).json()
    assert (reply["result"]["answer"], reply["audit"]["supported_points"], web.queries) == (
        ANSWER,
        [ANSWER],
        [],
    )
    upload = Path(reply["result"]["sources"][0]["location"])
    assert site.get(f"/api/runs/{reply['result']['id']}/sources/1/original").text == BRIDGE
    site.delete(f"/api/runs/{reply['result']['id']}")
    assert not upload.exists()


def test_the_library_takes_a_file_once_and_refuses_an_unreadable_one(site, tmp_path):
    ids = {site.post("/api/library", files={"file": ("b.txt", BRIDGE)}).json()["id"] for _ in range(2)}
    assert "damaged" in site.post("/api/library", files={"file": ("a.pdf", "%PDF-")}).json()["error"]
    assert {entry["id"] for entry in site.get("/api/library").json()} == ids
    assert site.post("/api/research", json=ASKED | {"library": True}).json()["sources"][0]["title"] == "b.txt"
    site.delete(f"/api/library/{ids.pop()}")
    assert list((tmp_path / "home/library-files").iterdir()) == []


def test_the_openai_client_can_use_us_as_a_model(site, model):
    client = openai.OpenAI(base_url=f"{site.url}/v1", api_key="none")
    call = {
        "model": "research-quick",
        "messages": [{"role": "user", "content": [{"type": "text", "text": QUESTION}]}],
    }
    assert [card.id for card in client.models.list()] == ["research-quick", "research", "research-deep"]
    whole = client.chat.completions.create(**call).choices[0].message.content
    *chunks, last = client.chat.completions.create(
        **call, stream=True, stream_options={"include_usage": True}
    )
    assert f"{ANSWER} [1]" in whole == "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
    assert (chunks[-1].choices[0].finish_reason, last.usage.total_tokens > 0) == ("stop", True)
    with pytest.raises(openai.NotFoundError, match="research-deep"):
        client.chat.completions.create(**call | {"model": "gpt"})
    model.stop()
    with pytest.raises(openai.APIError, match="model server"):
        list(client.chat.completions.create(**call, stream=True))


async def test_the_official_mcp_client_can_use_each_tool(model, web, notes, tmp_path):
    (tmp_path / "secret.txt").write_text("Secret.")
    arguments = [*RESEARCH[1:], "mcp", "--file", str(notes), "--web"]
    async with Client(
        StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
    ) as client:

        async def call(tool, **values):
            return (await client.call_tool(tool, values)).structured_content

        assert {tool.name for tool in (await client.list_tools()).tools} == {
            "research",
            "start_research",
            "get_research",
            "stop_research",
            "search",
            "read",
            "verify",
        }
        result = await call("research", question=QUESTION)
        assert result["answer"] == ANSWER
        assert (await call("verify", run=result["id"]))["ok"]
        assert (await call("verify", claim="It opened in 1999.", evidence=BRIDGE))["verdict"] == "unsupported"
        page = (await call("search", query="bridge"))["results"][0]["url"]
        assert (await call("read", location=page))["text"] == (await call("read", location=str(notes)))[
            "text"
        ]
        refused = await client.call_tool("read", {"location": str(tmp_path / "secret.txt")})
        assert (refused.is_error, "not among" in refused.content[0].text) == (True, True)


@pytest.mark.slow
def test_schemathesis_finds_no_server_error(model, web, start_site):
    site = start_site("--no-web")  # so that no generated address is fetched
    command = [str(Path(sys.executable).with_name("schemathesis")), "run", f"{site.url}/openapi.json"]
    flags = "--checks not_a_server_error --max-examples 15 --seed 1 --phases examples,fuzzing"
    outcome = finish(spawn(*flags.split(), "--exclude-path", "/api/events", command=command))
    assert outcome.status == 0, outcome.out


def test_a_stopped_server_saves_its_runs(stalled, web, start_site, tmp_path):
    run = (site := start_site()).begin()
    assert stalled.writing.wait(30)
    site.process.terminate()
    wait_until(lambda: site.process.poll() is not None)
    assert json.loads((tmp_path / "home/runs" / run / "result.json").read_bytes())["status"] == "cancelled"
