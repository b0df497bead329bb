"""Prompts are text files. `---` lines part the system's message, the user's, and any example turns."""

import functools
import itertools
from dataclasses import dataclass
from importlib import resources
from string import Template

from research_engine.inference.prompt_cache import Prompt


@dataclass(frozen=True)
class Prompts:
    """Those in one package."""

    package: str

    def messages(self, name: str, /, **values: object) -> Prompt:
        def said(texts: list[str]) -> list[dict[str, str]]:
            roles = itertools.chain(["system"], itertools.cycle(["user", "assistant"]))
            return [{"role": role, "content": text} for role, text in zip(roles, texts, strict=False)]

        parts, prefix = _parts(self.package, name), []
        for part in parts:
            fixed, varies, _ = part.template.partition("$")
            prefix.append(fixed)
            if varies:
                break
        return Prompt(said([part.substitute(values) for part in parts]), said(prefix))

    def text(self, name: str, /, **values: object) -> str:
        """A prompt of one part, for a later turn of a conversation."""
        (part,) = _parts(self.package, name)
        return part.substitute(values)


@functools.cache
def _parts(package: str, name: str) -> list[Template]:
    text = resources.files(package).joinpath(f"{name}.txt").read_text(encoding="utf-8")
    return [Template(part.strip()) for part in text.split("\n---\n")]
