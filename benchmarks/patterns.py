"""List the package's regular expressions whose CPU time grows faster than their input.

    python -m benchmarks.patterns [MODULE_PREFIX...]     # such as: sources.readers web

Each is called as the code calls it, on texts that repeat what its own loops match. A line gives the text as
`head + unit * n + tail`. It cannot see that a caller bounds the text, or calls `match` at every position.
"""

import argparse
import ast
import contextlib
import importlib
import itertools
import re
import signal
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import research_engine

_parser: Any = importlib.import_module("re._parser")
_compiler: Any = importlib.import_module("re._compiler")

PACKAGE = Path(research_engine.__file__).parent
CHARS, GROWTH = 3000, 8  # the smaller text, and how many times the larger one is as long
NOTICED_SECONDS, GIVE_UP_SECONDS = 0.001, 1.0
_METHODS = {"search", "match", "fullmatch", "sub", "subn", "split", "findall", "finditer"}
_ALPHABET = "a1A \n.-_,\t\"'|*#([<é中"


@dataclass(frozen=True)
class Use:
    place: str
    pattern: re.Pattern[Any] | None  # none where it is only known as the program runs
    method: str


def uses(prefixes: list[str]) -> Iterator[Use]:
    trees = {path: ast.parse(path.read_bytes()) for path in sorted(PACKAGE.rglob("*.py"))}
    for path, tree in trees.items():
        module = ".".join(path.relative_to(PACKAGE).with_suffix("").parts)
        calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call) and _called(node)]
        if not calls or not module.startswith(tuple(prefixes) or ""):
            continue
        scope = vars(importlib.import_module(f"{PACKAGE.name}.{module}".removesuffix(".__init__")))
        named = {
            node.value: ast.unparse(node.targets[0]) for node in tree.body if isinstance(node, ast.Assign)
        }
        for call in sorted(calls, key=lambda call: call.lineno):
            name = named.get(call, "")
            callers = [tree] if name[:1] in "_" else list(trees.values())
            methods = _methods_of(name, callers) if _called(call) == "compile" else {_called(call)}
            for method in sorted({m if m.endswith("match") or m == "search" else "findall" for m in methods}):
                yield Use(f"{path.relative_to(PACKAGE.parent)}:{call.lineno}", _pattern(call, scope), method)


def _called(call: ast.Call) -> str:
    module, _, function = ast.unparse(call.func).partition(".")
    return function if module == "re" and function in {*_METHODS, "compile"} else ""


def _methods_of(name: str, trees: list[ast.Module]) -> set[str]:
    """A pattern that is handed on, and so is not seen to be called, is taken to be searched for."""
    nodes = (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Attribute))
    called = {n.attr for n in nodes if n.attr in _METHODS and ast.unparse(n.value).split(".")[-1] == name}
    return called or {"findall"}


def _pattern(call: ast.Call, scope: dict[str, Any]) -> re.Pattern[Any] | None:
    def value(node: ast.expr) -> Any:
        if isinstance(node, ast.JoinedStr):  # a word stands in for what is filled in as the program runs
            return "".join(
                str(value(v.value if isinstance(v, ast.FormattedValue) else v)) for v in node.values
            )
        try:
            return eval(ast.unparse(node), scope)
        except NameError:
            return "word"

    flags = [node for node in (*call.args[1:], *(k.value for k in call.keywords)) if _is_flags(node)]
    source = value(call.args[0])
    return None if source == "word" else re.compile(source, sum(map(value, flags)))


def _is_flags(node: ast.expr) -> bool:
    return bool(re.fullmatch(r"re\.[A-Z]+(?: \| re\.[A-Z]+)*", ast.unparse(node)))


class Pumps:
    """Walks a parsed pattern, and notes for each long loop the texts that lead to it and go round it."""

    def __init__(self, pattern: re.Pattern[Any]) -> None:
        parsed = _parser.parse(pattern.pattern, pattern.flags)
        source = pattern.pattern if isinstance(pattern.pattern, str) else pattern.pattern.decode("latin-1")
        self._state = parsed.state
        self._alphabet = "".join(dict.fromkeys(_ALPHABET + re.sub(r"[\w\\]", "", source, flags=re.A)))
        self.found: dict[tuple[str, str], None] = {}
        self._walk(parsed, [""])

    def _walk(self, nodes: Any, path: list[str]) -> list[str]:
        """Texts that `nodes` match, the plainest first. `path` is the text so far, parted at each loop."""
        pieces: list[list[str]] = []
        for node in nodes:
            pieces.append(self._texts(node, path))
            path = [*path[:-1], path[-1] + pieces[-1][0], *[""] * ("REPEAT" in node[0].name)]
        plain = [texts[0] for texts in pieces]
        varied = ([*plain[:n], text, *plain[n + 1 :]] for n, texts in enumerate(pieces) for text in texts[1:])
        return list(dict.fromkeys(map("".join, [plain, *varied])))[:24]

    def _texts(self, node: Any, path: list[str]) -> list[str]:
        match node[0].name, node[1]:
            case "LITERAL", code:
                return [chr(code)]
            case "IN" | "NOT_LITERAL" | "ANY", _:
                fits = _compiler.compile(_parser.SubPattern(self._state, [node])).match
                others = (c for c in map(chr, range(0x10000)) if fits(c))
                return [c for c in self._alphabet if fits(c)] or [next(others, "")]
            case "BRANCH", (_, branches):
                return [text for branch in branches for text in self._walk(branch, path)[:4]]
            case ("SUBPATTERN", (_, _, _, inner)) | ("ATOMIC_GROUP", inner):
                return self._walk(inner, path)
            case "ASSERT" | "ASSERT_NOT" as kind, (direction, inner):
                texts = self._walk(inner, path)
                return texts if (kind, direction) == ("ASSERT", -1) else [""]
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT", (least, most, inner):
                texts = self._walk(inner, path)
                for cut, text in itertools.product(range(len(path) + 1), ["", *texts] * (most > CHARS)):
                    self.found["".join(path[:cut]), "".join(path[cut:]) + text] = None
                return [text * least for text in texts] if least else ["", *texts]
        return [""]


def growth(use: Use) -> str:
    """The first text on which the time grows three times as fast as the length, or nothing."""
    assert use.pattern
    for (head, unit), tail in itertools.product(Pumps(use.pattern).found, ("\0", "\n\na", "")):
        if unit and _seconds(use, head + unit * (CHARS // len(unit)) + tail) > NOTICED_SECONDS:
            texts = (head + unit * (CHARS * times // len(unit)) + tail for times in (1, GROWTH))
            small, large = (min(_seconds(use, text) for _ in range(2)) for text in texts)
            if large >= min(GIVE_UP_SECONDS, 3 * GROWTH * small):
                return f"{small * 1000:.0f} to {large * 1000:.0f} ms on {head!r} + {unit!r} * n + {tail!r}"
    return ""


def _seconds(use: Use, text: str) -> float:
    assert use.pattern
    subject = text if isinstance(use.pattern.pattern, str) else text.encode("latin-1", "replace")
    began = time.process_time()
    with contextlib.suppress(TimeoutError):
        signal.setitimer(signal.ITIMER_REAL, GIVE_UP_SECONDS)
        getattr(use.pattern, use.method)(subject)
        signal.setitimer(signal.ITIMER_REAL, 0)
        return time.process_time() - began
    return GIVE_UP_SECONDS


def _give_up(*_: object) -> None:
    raise TimeoutError


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("prefixes", nargs="*", metavar="MODULE_PREFIX")
    signal.signal(signal.SIGALRM, _give_up)
    found = list(uses([p.removeprefix(f"{PACKAGE.name}.") for p in parser.parse_args().prefixes]))
    slow = 0
    for use in found:
        if verdict := growth(use) if use.pattern else "not tried: it is put together as the program runs":
            slow += bool(use.pattern)
            print(f"{use.place} {use.method}: {verdict}", flush=True)
    print(f"{slow} of {len(found)} uses grow faster than their input.")
    raise SystemExit(bool(slow) or not found)
