"""The question in English, so that English sources are found and ranked too."""

from research_engine import prompts
from research_engine.inference.chat import Call
from research_engine.retrieval.language import NAMES, detect
from research_engine.stages.draft import plain_line
from research_engine.stages.run import Run


async def queries_for(run: Run, question: str) -> list[str]:
    """The question, and its translations into English and into the report's language."""
    queries = [question]
    for language in dict.fromkeys(["en", run.language]):
        if language != detect(question):
            messages = prompts.messages("translate", language=NAMES[language], question=question)
            translation = plain_line((await run.ask("plan", Call(messages, 80))).text)
            if translation and translation != question:
                queries.append(translation)
                if language == "en":
                    run.ranker.translations[question] = translation
    return queries
