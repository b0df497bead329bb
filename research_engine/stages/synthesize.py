"""One short call to the writer. It returns plain prose; citing is not its job."""

from research_engine import prompts
from research_engine.errors import ContextOverflowError
from research_engine.inference.chat import Call
from research_engine.records import Passage
from research_engine.retrieval.pack import render_pack
from research_engine.stages.draft import draft_sentences
from research_engine.stages.run import Run

ANSWER_TOKENS = 90


async def synthesize(run: Run, question: str, pack: list[Passage]) -> list[str]:
    """The draft's sentences. A pack that overflows the server's context is halved until it fits."""
    run.events.emit("synthesize", "started", f"Writing: {question}")
    while True:
        messages = prompts.messages("answer", evidence=render_pack(pack), question=question)
        try:
            reply = await run.ask("synthesize", Call(messages, round(ANSWER_TOKENS * run.scale)))
        except ContextOverflowError as overflow:
            if len(pack) == 1:
                raise
            pack = pack[: len(pack) // 2]
            run.events.emit("synthesize", "warning", f"Trying again with less evidence. {overflow}")
            run.gathered.notes.append(f"The evidence was cut to fit. {overflow}")
        else:
            run.events.emit("synthesize", "draft", "Wrote a draft", text=reply.text)
            return draft_sentences(reply)
