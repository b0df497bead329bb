"""How the changes since an earlier run are listed, in a report and in the terminal."""

from collections.abc import Callable, Iterator, Mapping

from research_engine.core.records import Change, Changes
from research_engine.rendering.phrases import CHANGE_KINDS


def listed(
    changes: Changes,
    words: Mapping[str, str],
    claim: Callable[[int, Change], str],
    text: Callable[[str], str],
    location: Callable[[str], str],
) -> Iterator[tuple[str, str]]:
    """Each kind's heading and list. `claim`, `text` and `location` write those for where they are shown."""
    for kind in CHANGE_KINDS:
        lines = []
        for position, item in (pair for pair in enumerate(changes.items) if pair[1].kind == kind):
            lines.append(f"- {claim(position, item)}")
            details = {name: text(getattr(item, name)) for name in ("was", "now", "reason")}
            for name, said in (details | {"location": location(item.location)}).items():
                lines += [f"  - {words[f'change_{name}'].format(text=said)}"] * bool(said)
        if lines:
            yield words[f"change_{kind}"], "\n".join(lines)
