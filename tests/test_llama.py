"""How a model server is chosen, sized and started. A pretender stands in for llama.cpp."""

import json
import math
import sys

import pytest
from hypothesis import given, strategies

from research_engine.core.settings import Settings
from research_engine.inference import llama, machine
from research_engine.inference.chat_text import defuse
from research_engine.inference.endpoint import open_endpoint
from research_engine.inference.native_build import built_server
from research_engine.inference.programs import Gpu, server_program
from research_engine.inference.prompt_cache import Prompt, PromptCache
from research_engine.inference.shared_server import stop_idle

GB = 10**9
CARD = "Available devices:\n  CUDA0: toy (4096 MiB, 3900 MiB free)"
LISTEN = """
import http.server, threading
def listen(port):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"data": [{"id": "toy"}]}')
    threading.Thread(target=http.server.HTTPServer(("127.0.0.1", port), Handler).serve_forever).start()
"""
PROGRAM = """#!{python}
import json, os, sys
{listen}
if sys.argv[1:] in (["--list-devices"], ["--help"]):
    print({devices!r} if sys.argv[1] == "--list-devices" else {options!r})
elif {failure!r}:
    sys.exit({failure!r})
else:
    json.dump([sys.argv, dict(os.environ)], open({record!r}, "w"))
    listen(int(sys.argv[sys.argv.index("--port") + 1]))
"""
EMBEDDED = f"""{LISTEN}
from unittest.mock import MagicMock
CommonParams = llama_flash_attn_type = MagicMock()
get_device_info = list
def Server(params):
    listen(params.port)
"""


@pytest.fixture
def program(tmp_path):
    def write(path=tmp_path / "llama-server", devices="", options="--fit [on|off]", failure=""):
        path.parent.mkdir(parents=True, exist_ok=True)
        said = {
            "devices": devices,
            "options": options,
            "failure": failure,
            "record": str(tmp_path / "started"),
        }
        path.write_text(PROGRAM.format(python=sys.executable, listen=LISTEN, **said))
        path.chmod(0o755)
        return str(path)

    return write


@pytest.fixture
def model_file(tmp_path):
    (path := tmp_path / "toy.gguf").write_bytes(b"GGUF")
    return path


async def opened(binary, model_file):
    settings, said = Settings.load(llama_server=binary, model=str(model_file)), []
    try:
        async with open_endpoint(settings, said.append) as endpoint:
            assert endpoint.model == "toy"
    finally:
        stop_idle(settings.models_dir)
    return said


def test_a_named_program_is_used_and_one_on_the_path_only_for_its_gpu(program, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    own, settings = program(), Settings.load()
    assert server_program(settings) is None
    built = program(built_server(settings.models_dir))
    assert (server_program(settings), server_program(Settings.load(llama_server=own))) == (built, own)
    program(devices=CARD)
    assert (server_program(settings), server_program(Settings.load(llama_server="none"))) == (own, None)


@pytest.mark.parametrize(("options", "forced"), [("--fit [on|off]", False), ("--threads N", True)])
async def test_a_build_that_can_fit_a_small_card_is_left_to(program, model_file, tmp_path, options, forced):
    said = await opened(binary := program(devices=CARD, options=options), model_file)
    arguments, variables = json.loads((tmp_path / "started").read_bytes())
    assert "-c 16384 -np 1" in " ".join(arguments) and ("-ngl" in arguments) == forced
    assert variables["LLAMA_ARG_CTX_CHECKPOINTS"] == "4" and said[-1] == f"Using toy on {binary}"


@pytest.mark.parametrize("failure", ["cudaMalloc failed: out of memory", "error: unknown model architecture"])
async def test_a_program_that_cannot_load_gives_way_and_says_why(
    program, model_file, tmp_path, monkeypatch, failure
):
    (tmp_path / "xllamacpp.py").write_text(EMBEDDED)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    said = await opened(program(devices=CARD, failure=f"loading\n{failure}\nexiting"), model_file)
    assert f"({failure}), so the built-in server is used" in said[-1]


@pytest.mark.parametrize(
    ("free", "sized"),
    [(4 * GB, (8192, 1)), (8 * GB, (16384, 1)), (24 * GB, (16384, 4)), (math.inf, (16384, 4))],
)
def test_the_context_is_what_the_card_has_room_for(free, sized):
    assert llama.context_and_slots(2.8 * GB, [Gpu("toy", free)], None) == sized


@given(strategies.integers(0, 200 * GB), strategies.integers(0, 100 * GB), strategies.integers(512, 200_000))
def test_a_second_slot_is_given_only_where_it_fits(free, model, wanted):
    context, slots = llama.context_and_slots(model, [Gpu("toy", free)], wanted)
    assert context == wanted and (slots == 1 or model + slots * context * llama.TOKEN_BYTES < free)


@pytest.mark.parametrize(("memory", "model", "mib"), [(64, 4.9, 1536), (6.2, 2.8, 1010), (6.2, 4.9, 256)])
def test_the_server_s_cache_takes_what_the_model_leaves(monkeypatch, memory, model, mib):
    monkeypatch.setattr(llama, "memory_gigabytes", lambda: memory)
    assert llama.cache_mib(model * GB) == mib


@pytest.mark.parametrize(("granted", "flags"), [(14, []), (3, ["-t", "3"])])
def test_threads_are_llama_cpp_s_own_choice_unless_we_are_limited(
    program, model_file, tmp_path, monkeypatch, granted, flags
):
    monkeypatch.setattr("psutil.cpu_count", lambda logical: 14)
    monkeypatch.setattr(machine, "cpu_threads", lambda: granted)
    server = llama.Llama(model_file, Settings.load().port, None, program())
    try:
        server.start(pytest.fail)
    finally:
        server.stop()
    arguments = json.loads((tmp_path / "started").read_bytes())[0]
    assert arguments[arguments.index("-t") :][:2] == flags if flags else "-t" not in arguments


async def test_each_new_conversation_gets_its_prefix_back_and_one_that_goes_on_is_left_alone(serve, tmp_path):
    def respond(exchange):
        if exchange.query.get("action") == "save":
            (folder / exchange.body["filename"]).write_text("state")
        exchange.reply({"prompt": "fixed", "tokens": [1, 2, 3], "n_saved": 2, "timings": {"prompt_n": 2}})

    (folder := tmp_path / "servers/a/prompts").mkdir(parents=True)
    server, prefix = serve(respond), [{"role": "system", "content": "Fill in <heading>. " * 50}]
    cache = PromptCache(folder, server.url, {}, 10)
    first, second = (
        Prompt([*prefix, {"role": "user", "content": text}], prefix) for text in ("Who?", "Why?")
    )
    goes_on = Prompt([*first, {"role": "assistant", "content": "She."}], prefix)
    assert [await cache.recall(messages, print) for messages in (first, goes_on, second)] == [2, 0, 0]
    assert [r.query["action"] for r in server.requests if "action" in r.query] == ["save", "restore"]
    assert not any("Who?" in json.dumps(request.body) for request in server.requests)
    assert server.requests[0].body["messages"][0]["content"].startswith(defuse(prefix[0]["content"]))
