"""Each variable changes what the product does. The last test fails for one that no test shows doing so."""

import asyncio
import json
import ssl
import subprocess
import threading
import time
from pathlib import Path

import httpx
import pytest
from conftest import ROOT, finish, spawn, stored
from samples import ANSWER, BRIDGE, QUESTION, pdf, scanned, word_file
from servers import Exchange, ModelServer, says
from toys import toy_encoder

from research_engine.core.connections import tls_context
from research_engine.core.settings import VARIABLES, Settings
from research_engine.engine import Engine
from research_engine.inference.chat import Call
from research_engine.inference.chat_text import estimate_tokens
from research_engine.library.library import DOCUMENTS
from research_engine.library.records import RecordStore
from research_engine.sources.searcher import Query
from research_engine.sources.web import web_searcher
from research_engine.web.app import create_app

SHOWN_ELSEWHERE = {  # by how the name of the test begins
    "KEEP_MODEL_SECONDS": "test_real_runs.test_the_model_stays_loaded_for_the_next_command",
    "LLM_API_KEY": "test_model_server.test_a_refused_key_is_named_but_not_shown",
    "LLM_BASE_URL": "test_model_server.test_credentials_in_service_urls_are_sent_but_never_kept",
    "LLM_IDLE_TIMEOUT": "test_model_server.test_the_timeout_is_for_silence_not_for_the_whole_reply",
    "MAX_ITERATIONS": "test_agent.test_turns_are_bounded_and_the_context_is_trimmed",
    "PORT": "test_model_server.test_a_server_on_the_usual_port_is_used",
    "QUEUE_LIMIT": "test_api.test_runs_queue_in_order_a_full_queue_refuses_and_a_restart_loses_none",
    "RESEARCH_ALLOW_UNVERIFIED": "test_ask.test_a_failed_claim_is_published_only_on_request_and_marked",
    "RESEARCH_CHAT_GUARD": "test_chat.test_the_guard_can_be_switched_off",
    "RESEARCH_CONTACT": "test_real_web.test_a_site_that_wants_a_contact_gets_one_and_a_refusal_says_how",
    "RESEARCH_MAX_URLS": "test_ask.test_max_urls_caps_the_run",
    "RESEARCH_PERSIST_MEMORY": "test_library.test_memory_cites_the_original_source_with_its_date",
    "SEARXNG_URL": "test_model_server.test_credentials_in_service_urls_are_sent_but_never_kept",
}
SHOWN_HERE = set()
NLI = {"0": "entailment", "1": "neutral", "2": "contradiction"}
LONG = "\n\n".join(
    f"Pier {chr(97 + n % 26)} of the bridge stands on granite from the quarry." for n in range(200)
)
GERMAN = "Die Velmora-Brücke wurde von Ingrid Halvorsen entworfen und ist aus Stahl."


def effect_of(*variables):
    SHOWN_HERE.update(variables)
    return pytest.mark.parametrize("put", [variables], indirect=True, ids=["+".join(variables)])


@pytest.fixture
def put(request, monkeypatch):
    """Sets the test's variables, in their order."""

    def set_all(*values):
        for variable, value in zip(request.param, values, strict=True):
            monkeypatch.setenv(variable, str(value))
        given.append(values)

    given = []
    yield set_all
    assert given


def program(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def in_process():
    """The web app as the environment sets it up. The address is only a name in the request."""
    return httpx.AsyncClient(transport=httpx.ASGITransport(create_app()), base_url="http://127.0.0.1:8800")


def chunks(home="home"):
    record_store = RecordStore(Path(home))
    return [
        chunk for entry in record_store.entries(DOCUMENTS) for chunk in record_store.chunks(entry.id).values()
    ]


def longest_chunk():
    return max(estimate_tokens(chunk.with_heading) for chunk in chunks())


@pytest.fixture
def embedding_server(serve, monkeypatch):
    """It reads `window` words. It refuses a longer text, or if it is `silent` drops its end."""

    def respond(exchange):
        if exchange.route == "/v1/models":
            return exchange.reply({"data": [{"id": "counter"}]})
        texts = [text.split() for text in exchange.body["input"]]
        if not server.silent and max(map(len, texts)) > server.window:
            return exchange.reply({"error": {"message": "input is too large to process"}}, 500)
        read = [words[: server.window] for words in texts]
        return exchange.reply({"data": [{"embedding": [len(w), 9 * w.count("cat")]} for w in read]})

    server = serve(respond)
    server.window, server.silent = 2048, False
    monkeypatch.setenv("EMBED_BASE_URL", server.url)
    return server


@effect_of("LLM_MODEL", "LLM_TEMPERATURE", "LLM_MAX_TOKENS")
def test_a_call_carries_the_name_the_temperature_and_the_ceiling(put, ask, model, notes):
    put("chosen", 1.5, 7)
    ask("--file", notes)
    assert [model.calls[0][key] for key in ("model", "temperature", "max_tokens")] == ["chosen", 1.5, 7]


@effect_of("AGENT_THINKING")
def test_only_the_agents_turns_may_think(put, ask, model, notes):
    put("on")
    ask("--file", notes, "--mode", "agent")
    assert [call["chat_template_kwargs"]["enable_thinking"] for call in model.calls] == [True, False]


@effect_of("LLM_CONTEXT")
@pytest.mark.parametrize(("reported", "used"), [(None, 9000), (20000, 9000), (2048, 2048)])
async def test_a_reply_is_given_room_by_the_lesser_context(put, model, reported, used):
    put(9000)
    model.props = reported and {"default_generation_settings": {"n_ctx": reported}}
    async with Engine(Settings.load()) as engine:
        await (await engine.models(print)).writer.complete(Call([{"role": "user", "content": "Hi"}], 10**6))
    assert used / 2 < model.calls[0]["max_tokens"] < used


@effect_of("RESEARCH_EVIDENCE_TOKENS")
def test_more_evidence_reaches_the_model(put, ask, model, notes):
    towns = ["Aske", "Brill", "Corm", "Dunly", "Esker", "Farrow", "Glint", "Holt"]
    stamps = (f"In {1940 + n} {town} designed a stamp of the Velmora Bridge." for n, town in enumerate(towns))
    notes.write_text("\n\n".join([BRIDGE, *stamps]))
    for tokens in (50, 1500):
        put(tokens)
        ask("--file", notes)
    assert model.prompts[0].count("stamp") < model.prompts[-1].count("stamp")


@effect_of("LLAMA_SERVER", "MODEL", "MODEL_FILE", "LLM_CONTEXT", "LLM_API_KEY")
def test_your_server_is_started_with_your_model_context_and_key(put, tmp_path):
    server = program(tmp_path / "server", 'echo "$@" $LLAMA_API_KEY; echo Available devices: CUDA0: toy')
    for name in ("first.gguf", "second.gguf"):
        Path(name).write_bytes(b"GGUF")
    for model, served in (("first.gguf", "first"), ("", "second")):
        put(server, model, "second.gguf", 1000, "sesame")
        arguments = finish(spawn("models", "serve")).out
        assert f"{served}.gguf" in arguments and "-c 4000 -np 4" in arguments and "sesame" in arguments


@effect_of("RESEARCH_HOME", "RESEARCH_MODELS_DIR")
def test_runs_and_models_are_kept_where_you_say(put, ask, research, model, notes, tmp_path):
    put("data", "weights")
    (tmp_path / "weights/v1").mkdir(parents=True)
    (tmp_path / "weights/v1/small.gguf").write_bytes(b"GGUF")
    assert Path(ask("--file", notes).result["folder"]).parent == tmp_path / "data/runs"
    assert research("models", "pull", "small").out == f"{tmp_path}/weights/v1/small.gguf\n"


@effect_of("RESEARCH_RANKER")
def test_the_ranker_orders_what_is_found(put, research, tmp_path):
    for word in ("north", "south"):
        Path(f"{word}.txt").write_text(f"The bridge faces {word}.")
        research("ingest", f"{word}.txt")
    for liked in ("north", "south"):
        put(toy_encoder(tmp_path / liked, "text", [0], {liked: [50]}))
        assert liked in json.loads(research("library", "search", "bridge", "--json").out)[0]["text"]


@effect_of("RESEARCH_CHECKER", "RESEARCH_MULTILINGUAL_CHECKER")
@pytest.mark.parametrize("english", [True, False])
def test_each_checker_rules_on_claims_in_its_languages(put, research, tmp_path, english):
    agrees = toy_encoder(tmp_path / "agrees", "text", [9, 0, 0], id2label=NLI)
    denies = toy_encoder(tmp_path / "denies", "text", [0, 0, 9], id2label=NLI)
    pairs = [(ANSWER, BRIDGE), ("Ingrid Halvorsen hat die Velmora-Brücke entworfen.", GERMAN)]
    Path("pairs.jsonl").write_text("\n".join(json.dumps({"claim": c, "evidence": e}) for c, e in pairs))
    put(*((agrees, denies) if english else (denies, agrees)))
    verdicts = [json.loads(line)["verdict"] for line in research("check", "pairs.jsonl").out.splitlines()]
    assert [verdict == "supported" for verdict in verdicts] == [english, not english]


@effect_of("RESEARCH_MULTILINGUAL")
def test_the_multilingual_encoder_finds_evidence_in_another_language(put, ask, model, notes, tmp_path):
    notes.write_text("# A\n\nThe ferry sails at noon.\n\n# B\n\nThe train leaves at dusk.")
    for word, hour in (("ferry", "noon"), ("train", "dusk")):
        put(toy_encoder(tmp_path / word, "words", [0.01, 0], {word: [0, 1], "fähre": [0, 1]}))
        result = ask("--file", notes, question="Wann fährt die Fähre, und ist das nicht zu spät?").result
        assert hour in json.dumps(stored(result, "00_retrieved_chunks.json")["passages"][0])


@effect_of("RESEARCH_EMBEDDER")
def test_the_embedder_finds_what_shares_no_word(put, research, notes, tmp_path):
    research("ingest", notes)
    assert "railway" not in research("library", "search", "train").out
    put(toy_encoder(tmp_path / "synonyms", "words", [0.01, 0], {"train": [0, 1], "railway": [0, 1]}))
    research("ingest")
    assert "railway" in research("library", "search", "train").out


@effect_of("MAX_CHUNK_TOKENS", "RESEARCH_EMBEDDER")
@pytest.mark.parametrize(("positions", "room"), [(None, 2000), (8192, 2000), (514, 512)])
def test_chunks_grow_to_the_limit_that_the_local_embedder_allows(
    put, research, notes, tmp_path, positions, room
):
    notes.write_text(LONG)
    embedder = positions and toy_encoder(tmp_path / "toy", "words", [1], max_position_embeddings=positions)
    for limit in (100, 1024, 2000):
        put(limit, embedder or "none")
        assert research("ingest", notes).status == 0
        assert 0.75 * min(limit, room) < longest_chunk() <= min(limit, room)


@effect_of("RESEARCH_EMBEDDER")
def test_the_default_embedder_gets_no_more_than_it_was_trained_on(put, research, notes, tmp_path):
    notes.write_text(LONG)
    toy_encoder(tmp_path / "models/v1/Xenova--all-MiniLM-L6-v2", "words", [1], max_position_embeddings=512)
    put("embedder")
    assert research("ingest", notes).status == 0
    assert 200 < longest_chunk() <= 256


@effect_of("MAX_CHUNK_TOKENS", "EMBED_BASE_URL")
@pytest.mark.parametrize(
    ("window", "silent", "room"),
    [(2048, False, 1024), (1024, False, 1024), (512, False, 512), (2048, True, 1024), (512, True, 256)],
)
def test_chunks_grow_to_the_limit_that_the_server_really_reads(
    put, research, notes, embedding_server, window, silent, room
):
    notes.write_text(LONG)
    embedding_server.window, embedding_server.silent = window, silent
    for limit in (1024, 100):
        put(limit, embedding_server.url)
        assert research("ingest", notes).status == 0
        assert 0.75 * min(limit, room) < longest_chunk() <= min(limit, room)
        assert " ".join(chunk.text for chunk in chunks()).split() == LONG.split()


@effect_of("SEMANTIC_BOUNDARY_THRESHOLD", "RESEARCH_HOME")
def test_the_threshold_says_where_a_chunk_ends(put, research, notes, embedding_server):
    notes.write_text("The bridge is long. A cat sleeps there.")
    for threshold, count in ((0.1, 2), (1, 1)):
        put(threshold, home := f"home-{count}")
        research("ingest", notes)
        assert len(chunks(home)) == count


@effect_of("QDRANT_URL", "QDRANT_API_KEY")
@pytest.mark.filterwarnings("ignore:Api key is used with an insecure connection")
def test_qdrant_is_asked_with_its_key(put, research, notes, embedding_server, serve, monkeypatch):
    monkeypatch.setattr(Exchange, "do_DELETE", Exchange.do_GET, raising=False)
    qdrant = serve(lambda exchange: exchange.reply({}, 500))
    put(qdrant.url, "sesame")
    assert "QDRANT_URL" in research("ingest", notes).error
    assert qdrant.requests[0].headers["api-key"] == "sesame"


@effect_of("WATCH_LIBRARY")
async def test_a_server_follows_the_library_only_while_that_is_on(put, monkeypatch):
    started = []

    async def run(_):
        started.append(True)

    monkeypatch.setattr("research_engine.library.watching.Watcher.run", run)
    for switch, count in (("off", 0), ("on", 1)):
        put(switch)
        app = create_app()
        async with app.router.lifespan_context(app):
            await asyncio.sleep(0.05)
        assert len(started) == count


@effect_of("RESEARCH_SEARCH")
def test_queries_go_to_the_chosen_service(put, research, web, serve, monkeypatch):
    other = serve(lambda exchange: exchange.reply(""))
    monkeypatch.setattr("ddgs.engines.duckduckgo.Duckduckgo.search_url", other.url)
    put("duckduckgo")
    research("search", "bridge")
    assert (len(other.requests), web.queries) == (1, [])


@effect_of("SEARCH_PAUSE")
async def test_queries_are_spaced_out(put, web):
    put(0.3)
    searcher, began = web_searcher(Settings.load()), time.monotonic()
    for words in ("bridge", "ferry"):
        await searcher.search(Query(words))
    assert time.monotonic() - began >= 0.29


@effect_of("HTTP_TIMEOUT")
def test_a_slow_page_is_given_up(put, research, serve):
    slow = serve(lambda exchange: (time.sleep(0.4), exchange.reply(BRIDGE, kind="text/plain")))
    put(0.1)
    assert "HTTP_TIMEOUT" in research("read", slow.url).error
    put(30)
    assert research("read", slow.url).status == 0


@effect_of("FETCH_ALLOW_HOSTS")
def test_a_private_search_result_is_read_only_from_a_listed_host(put, ask, model, web):
    for hosts, fetched in (("", False), (web.host, True)):
        put(hosts)
        ask()
        assert any(request.route == "/bridge" for request in web.requests) == fetched


@effect_of("PAGE_CACHE_HOURS", "PAGE_CACHE_MB")
@pytest.mark.parametrize(("hours", "megabytes", "fetches"), [(1, 1, 1), (1e-9, 1, 2), (1, 1e-5, 2)])
def test_a_page_is_reused_while_it_is_fresh_and_there_is_room(put, research, web, hours, megabytes, fetches):
    put(hours, megabytes)
    for _ in range(2):
        research("read", f"{web.url}/bridge")
    assert sum(request.route == "/bridge" for request in web.requests) == fetches


@effect_of("RESEARCH_BROWSER")
def test_the_named_browser_is_the_one_that_is_started(put, research, tmp_path):
    put(program(tmp_path / "browser", f"touch {tmp_path}/started"))
    research("doctor")
    assert Path("started").exists()


@effect_of("FILE_PASSWORD")
def test_the_password_opens_a_locked_file(put, research):
    Path("a.pdf").write_bytes(pdf("Secret.", password="sesame"))
    assert research("read", "a.pdf").status == 1
    put("sesame")
    assert research("read", "a.pdf").out == "Secret.\n"


@effect_of("OCR_LANGUAGES")
def test_tesseract_is_given_the_languages(put, research, tmp_path, monkeypatch):
    program(tmp_path / "tesseract", 'cat >/dev/null; echo "It was read in $4."')
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    Path("a.pdf").write_bytes(scanned("A page."))
    put("deu+fra")
    assert "read in deu+fra" in research("read", "a.pdf").out
    put("none")
    assert "read in" not in research("read", "a.pdf").out


@effect_of("READER_TIMEOUT", "READER_MEMORY_MB")
@pytest.mark.parametrize(("seconds", "megabytes", "named"), [(0.1, "", "TIMEOUT"), ("", 100, "MEMORY_MB")])
def test_a_reader_is_held_to_its_limits(put, research, seconds, megabytes, named):
    Path("a.docx").write_bytes(word_file("<w:p/>" * 5_000_000))
    put(seconds, megabytes)
    assert f"READER_{named}" in research("read", "a.docx").error


@effect_of("RESEARCH_MODE", "READ_URL_MAX_CHARS")
def test_the_agent_gathers_and_is_shown_only_so_much(put, ask, author, model):
    call = {"index": 0, "function": {"name": "search_web", "arguments": '{"query": "velmora"}'}}
    author.script = [says("", finish="tool_calls", tool_calls=[call]), "done"]
    put("agent", 25)
    ask()
    shown = [m["content"] for sent in model.calls for m in sent["messages"] if m["role"] == "tool"]
    assert set(map(len, shown)) == {25}


@effect_of("JUDGE_BASE_URL", "JUDGE_MODEL", "JUDGE_API_KEY")
@pytest.mark.parametrize("own_server", [True, False])
def test_the_judge_is_asked_by_its_name_and_key(put, research, model, serve, notes, own_server):
    judge = serve(ModelServer()) if own_server else model
    put(judge.url * own_server, "stern", "sesame")
    Path("cases.jsonl").write_text(json.dumps({"category": "relevant", "message": QUESTION}))
    assert research("eval", "chat", "--file", notes, "--cases", "cases.jsonl").status == 0
    judged = judge.requests[-1]
    assert (judged.body["model"], judged.headers["Authorization"]) == ("stern", "Bearer sesame")


@effect_of("RESEARCH_TOKEN")
async def test_the_token_is_asked_for(put):
    put("sesame-0123456789")
    for headers, status in (({}, 401), ({"Authorization": "Bearer sesame-0123456789"}, 200)):
        assert (await in_process().get("/api/runs", headers=headers)).status_code == status


@effect_of("ALLOWED_ORIGINS")
async def test_only_a_listed_origin_gets_in(put):
    put("https://notes.example")
    http = in_process()
    for origin, status in (("https://notes.example", 200), ("https://other.example", 403)):
        assert (await http.get("/api/runs", headers={"Origin": origin})).status_code == status


@effect_of("UPLOAD_LIMIT_MB")
async def test_an_upload_must_fit_the_limit(put):
    for megabytes, taken in ((0.01, False), (1, True)):
        put(megabytes)
        assert (
            await in_process().post("/api/uploads", files={"file": ("a.txt", "x" * 50_000)})
        ).is_success == taken


@effect_of("CONCURRENT_RUNS")
async def test_two_runs_work_at_once(put, model, web):
    both_writing = threading.Barrier(2, timeout=30)
    model.props["total_slots"] = 2
    model.script = [lambda exchange: (both_writing.wait(), says(ANSWER)(exchange))]
    put(2)
    http, asked = in_process(), {"question": QUESTION, "depth": "quick"}
    replies = await asyncio.gather(*(http.post("/api/research", json=asked) for _ in range(2)))
    assert [reply.json()["answer"] for reply in replies] == [ANSWER] * 2


def test_another_env_file_can_be_named(ask, model, notes, monkeypatch):
    Path(".env").write_text("LLM_MODEL=here")
    Path("other.env").write_text("LLM_MODEL=there")
    monkeypatch.setenv("RESEARCH_ENV_FILE", "other.env")
    ask("--file", notes)
    assert model.calls[0]["model"] == "there"


def test_a_private_authority_is_trusted_once_it_is_named(research, web, monkeypatch, request):
    make = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out own.pem -subj /CN=own -addext"
    subprocess.run([*make.split(), "subjectAltName=IP:127.0.0.1"], check=True, capture_output=True)
    (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain("own.pem", "key.pem")
    web.socket = context.wrap_socket(web.socket, server_side=True)
    request.addfinalizer(tls_context.cache_clear)
    assert research("read", f"https://{web.host}/bridge").status == 1
    monkeypatch.setenv("SSL_CERT_FILE", "own.pem")
    tls_context.cache_clear()  # as in a new process
    assert "Halvorsen" in research("read", f"https://{web.host}/bridge").out


def test_a_secure_page_is_asked_of_the_proxy(research, web, serve, monkeypatch):
    monkeypatch.setattr(Exchange, "do_CONNECT", Exchange.do_GET, raising=False)
    proxy = serve(lambda exchange: exchange.reply("", 502))
    monkeypatch.setenv("HTTPS_PROXY", proxy.url)
    research("read", f"https://{web.host}/bridge")
    assert (proxy.requests[-1].command, proxy.requests[-1].path) == ("CONNECT", web.host)


def test_every_variable_has_a_test_of_its_effect():
    for variable, name in SHOWN_ELSEWHERE.items():
        module, test = name.split(".")
        source = (ROOT / "tests" / f"{module}.py").read_text(encoding="utf-8")
        assert f'setenv("{variable}"' in source.partition(f"def {test}")[2].partition("\n\n\n")[0], name
    assert SHOWN_HERE | set(SHOWN_ELSEWHERE) == set(VARIABLES)
