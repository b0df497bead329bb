"""What a turn is told of the conversation before it. Little is, so that none outgrows the context."""

from collections.abc import Sequence

from research_engine.chat.conversation import Turn
from research_engine.core.records import TOLD, Passage, Result
from research_engine.retrieval.saved import saved_documents
from research_engine.runs.folder import RunFolder

RECENT_CHARS = 300  # of a question and of an answer


def history_of(questions: Sequence[str], answer: str) -> str:
    """The last two questions, and the last answer."""
    lines = [f"Earlier question: {question[-RECENT_CHARS:]}" for question in dict.fromkeys(questions[-2:])]
    return "\n".join([*lines, *[f"Earlier answer: {answer[:RECENT_CHARS]}"] * bool(answer)])


def recent(turns: Sequence[Turn], report: Result | None) -> str:
    asked = [turn for turn in turns if turn.question]
    answer = (
        asked[-1].answer.removeprefix(asked[-1].notice).removesuffix(asked[-1].remark).strip()
        if asked
        else ""
    )
    on_a_report = f"Earlier report: {report.title[-RECENT_CHARS:] or report.question}\n" if report else ""
    return (on_a_report + history_of([turn.question for turn in asked], answer)).strip()


def as_text(result: Result) -> str:
    """Its prose, with numbered headings, so that "section two" means something."""
    lines, number = [], 0
    for section in result.sections:
        if section.heading:
            lines.append(f"Section {(number := number + 1)}: {section.heading}")
        lines.append(" ".join(result.claims[position].text for position in section.claims))
    return "\n".join(lines)


def quotes_of(folder: RunFolder, result: Result) -> tuple[Passage, ...]:
    """But for those from the memory, which may have been deleted since."""
    documents = saved_documents(folder)
    cited = (citation for claim in result.claims if claim.published for citation in claim.citations)
    quotes = (Passage(documents[c.source - 1], c.start, c.end) for c in cited)
    return tuple(q for q in quotes if not (q.document.remembered or q.document.location.startswith(TOLD)))
