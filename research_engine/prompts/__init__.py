"""Prompts: one text file each, with the system part above a `---` line and the user part below it."""

import functools
from importlib import resources
from string import Template


@functools.cache
def _parts(name: str) -> tuple[Template, Template]:
    text = resources.files(__name__).joinpath(f"{name}.txt").read_text(encoding="utf-8")
    system, user = text.split("\n---\n")
    return Template(system.strip()), Template(user.strip())


def messages(name: str, /, **values: object) -> list[dict[str, str]]:
    system, user = _parts(name)
    return [
        {"role": "system", "content": system.substitute(values)},
        {"role": "user", "content": user.substitute(values)},
    ]
