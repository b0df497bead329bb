"""One short call to the writer. It returns plain prose; citing is not its job."""

from research_engine import prompts
from research_engine.errors import ContextOverflowError
from research_engine.events import Stage
from research_engine.inference.chat import Call
from research_engine.retrieval.pack import render_pack
from research_engine.stages.draft import draft_sentences
from research_engine.stages.length import SENTENCE_WORDS, section_words
from research_engine.stages.run import Part, Run

ANSWER_TOKENS = 90
CELL_TOKENS = 50


async def synthesize(run: Run, part: Part, feedback: str = "") -> list[str]:
    """The draft's sentences. A pack that overflows the server's context is halved until it fits."""
    if part.mark and not part.mark.words:
        return []
    stage: Stage = "revise" if feedback else "synthesize"
    run.events.emit(stage, "started", f"Writing: {part.question}")
    also = run.in_language + (f"\nA reviewer said of the last version: {feedback}" if feedback else "")
    if part.role == "findings":
        sentences = max(1, min(section_words(run) // SENTENCE_WORDS, (2 * len(part.pack) + 2) // 3))
        prompt, tokens = "section", 32 * sentences + 20
    else:
        sentences = 1
        prompt, tokens = "answer", CELL_TOKENS if part.cell else round(ANSWER_TOKENS * run.scale)
    tokens *= 1 if run.language == "en" else 2  # other languages take more tokens a word
    pack = part.pack
    while True:
        values = {
            "evidence": render_pack(pack, best_last=part.role != "findings"),
            "question": part.question,
            "sentences": sentences,
            "hint": f"\nLikely answer: {part.mark.words}" if part.mark and part.mark.words else "",
            "also": also,
        }
        try:
            reply = await run.ask(stage, Call(prompts.messages(prompt, **values), tokens))
        except ContextOverflowError as overflow:
            if len(pack) == 1:
                raise
            pack = pack[: len(pack) // 2]
            run.events.emit(stage, "warning", f"Trying again with less evidence. {overflow}")
            run.gathered.notes.append(f"The evidence was cut to fit. {overflow}")
        else:
            run.events.emit(stage, "draft", "Wrote a draft", text=reply.text)
            return draft_sentences(reply)[: 1 if part.cell else None]
