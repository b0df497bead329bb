"""A stored conversation: what it is about, its turns, and a run folder for each turn that searched."""

import contextlib
import dataclasses
import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

from pydantic import TypeAdapter

from research_engine.core.errors import ConflictError, NotFoundError, StorageError, UnreadableError
from research_engine.core.events import now
from research_engine.core.records import Claim, Request, Section, Source
from research_engine.engine.request import settle_sources
from research_engine.runs.files import append_line, read_lines, remove, write_text, writing
from research_engine.runs.folder import DELETED, RunFolder, new_id, storable
from research_engine.runs.history import deleted_folders

CHAT_FORMAT = 4
HEADER = "conversation.json"
DELETED_HEADER = ".deleted-conversation.json"
TURNS = "turns.jsonl"
LAST_MESSAGE = "last-message.jsonl"
POOL = "sources"

Route = Literal["answer", "small_talk", "refused_rude", "refused_irrelevant"]
Agent = Literal["rewriter", "guard", "planner", "retriever", "relevance", "answerer"]


@dataclass(frozen=True)
class Closest:
    location: str
    quote: str
    page: int | None
    place: str


@dataclass(frozen=True, kw_only=True)
class Turn:
    """docs/formats.md describes each field."""

    format: int = CHAT_FORMAT
    route: Route
    path: list[Agent]
    answer: str
    claims: list[Claim] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    message: str
    question: str = ""
    uncovered: list[str] = field(default_factory=list)
    notice: str = ""
    remark: str = ""
    run: str | None = None
    model_calls: int = 0
    code: list[int] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    closest: list[Closest] = field(default_factory=list)


@dataclass(frozen=True)
class Header:
    id: str
    started: str
    request: Request  # its sources; the question is a placeholder
    report: str | None = None  # the folder of the run that it follows up
    format: int = CHAT_FORMAT


_BUSY = "A message of the conversation is still being answered. Wait for it or stop it."
_HEADER, _TURN = TypeAdapter(Header), TypeAdapter(Turn)


class Conversation:
    def __init__(self, path: Path) -> None:
        self.folder = RunFolder(path)  # for its lock
        self.pool = self.folder.path / POOL  # what its turns' sources are links to
        self.header = _read_header(path)
        self.id, self.request = self.header.id, self.header.request
        self.report = _report_at(Path(self.header.report), self.folder.path) if self.header.report else None

    @classmethod
    def begin(cls, home: Path, request: Request, report: RunFolder | None = None) -> Self:
        """A password in a URL is used for as long as this object lives, and never stored."""
        header = Header(new_id(), now(), storable(request), str(report.path) if report else None)
        path = home / "chats" / header.id
        _write_header(path, header)
        conversation = cls(path)
        conversation.request = request
        return conversation

    @classmethod
    def reopen(cls, home: Path, name: str) -> Self:
        path = home / "chats" / name
        is_stored = re.fullmatch(r"[\w-]{1,64}", name, re.A) and (path / HEADER).is_file()
        if not is_stored or (conversation := cls(path)).is_deleted:
            raise NotFoundError("There is no conversation with that id. `research chat --list` shows them.")
        return conversation

    @property
    def is_deleted(self) -> bool:
        return not os.path.exists(self.folder.path / HEADER) or bool(self.report and self.report.is_deleted)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        with contextlib.ExitStack() as held:
            try:
                held.enter_context(self.folder.locked())
            except ConflictError:
                raise ConflictError(_BUSY) from None
            if self.is_deleted:
                raise NotFoundError("The conversation has been deleted. Start a new one.")
            yield

    def add_files(self, files: Sequence[Path]) -> None:
        """For later turns, all or none. It is refused while a message is being answered."""
        added = settle_sources(Request("", files=tuple(files)), default_folder=False).files
        self._change_files(lambda files: [*files, *added])

    def remove_file(self, file: Path) -> None:
        """Earlier turns keep their copy of it, for their quotes."""
        self._change_files(lambda files: [other for other in files if other != file])

    def _change_files(self, changed: Callable[[Sequence[Path]], Sequence[Path]]) -> None:
        with self.locked():
            stored = _read_header(self.folder.path)  # another process may have changed them
            together = tuple(dict.fromkeys(changed(stored.request.files)))
            header = dataclasses.replace(stored, request=dataclasses.replace(stored.request, files=together))
            _write_header(self.folder.path, header)
        self.header, self.request = header, dataclasses.replace(self.request, files=together)

    def turns(self) -> list[Turn]:
        try:
            return list(map(_TURN.validate_python, read_lines(self.folder.path / TURNS)))
        except ValueError:
            raise UnreadableError(f"{self.folder.path / TURNS} is damaged. Restore it.") from None

    def note_message(self, message: str) -> None:
        """Before it is answered, so that a restart does not lose it."""
        with self.locked():
            after = len(read_lines(self.folder.path / TURNS))
            noted = {"format": CHAT_FORMAT, "message": message, "after": after}
            write_text(self.folder.path / LAST_MESSAGE, json.dumps(noted) + "\n")

    def unanswered(self, turns: int) -> str | None:
        """The message that was noted last, unless one of so many turns came after it."""
        noted = read_lines(self.folder.path / LAST_MESSAGE)
        return next((line.get("message") for line in noted if line.get("after") == turns), None)

    @property
    def has_turns(self) -> bool:
        """Even damaged ones."""
        return os.path.exists(self.folder.path / TURNS)

    def add(self, turn: Turn) -> None:
        append_line(self.folder.path / TURNS, dataclasses.asdict(turn))

    def run_folder(self, run_id: str) -> RunFolder:
        return RunFolder(self.folder.path / run_id)

    def delete(self) -> None:
        """Also what an earlier delete left when it was killed."""
        path = self.folder.path
        with self.locked(), writing(path):
            (path / HEADER).replace(path / DELETED_HEADER)  # from here it is no conversation
        marks = list(path.parent.glob(f"*/{DELETED_HEADER}"))
        if path in [mark.parent for mark in marks if not _cleared(mark.parent, DELETED_HEADER)]:
            raise _remains(path)


def delete_unreadable(home: Path, name: str) -> None:
    """A conversation that `reopen` has found, and cannot read."""
    if not _cleared(path := home / "chats" / name, HEADER):
        raise _remains(path)


def _report_at(stored: Path, conversation: Path) -> RunFolder:
    """A home that was moved has taken its runs along."""
    moved = conversation.parent.with_name("runs") / stored.name
    return RunFolder(moved if not os.path.exists(stored) and os.path.exists(moved) else stored)


def _read_header(path: Path) -> Header:
    try:
        stored = json.loads((path / HEADER).read_bytes())
        if stored["format"] > CHAT_FORMAT:
            raise UnreadableError(f"{path} was written by a newer version. Upgrade research-engine.")
        return _HEADER.validate_python(stored)
    except (OSError, ValueError, KeyError, TypeError):
        raise UnreadableError(
            f"{path / HEADER} is damaged. Restore it, or start a new conversation."
        ) from None


def _write_header(path: Path, header: Header) -> None:
    write_text(path / HEADER, json.dumps(_HEADER.dump_python(header), indent=2, default=str) + "\n")


def delete_run(home: Path, folder: RunFolder) -> None:
    """With its follow-ups, all or none. It is refused while any of them is working."""
    with contextlib.ExitStack() as held:
        held.enter_context(folder.locked())
        for conversation in follow_ups(home, folder):
            held.enter_context(conversation.locked())
        folder.mark_deleted()
    _clear_away(home, folder)


def follow_ups(home: Path, folder: RunFolder) -> list[Conversation]:
    """The conversations on a run, oldest first, even those in which nothing was said yet."""
    run = folder.path.resolve()
    found = (c for c in _readable(home) if c.report and c.report.path.resolve() == run and not c.is_deleted)
    return sorted(found, key=lambda conversation: conversation.header.started)


def _clear_away(home: Path, folder: RunFolder) -> None:
    """Also what earlier deletes left. A run goes last, since its mark is what hides its follow-ups."""
    left: dict[Path, Path] = {}  # by run
    for conversation in list(_readable(home)):
        if conversation.report and conversation.is_deleted and not _cleared(conversation.folder.path, HEADER):
            left[conversation.report.path.resolve()] = conversation.folder.path
    for run in {path.resolve() for path in [folder.path, *deleted_folders(home)]} - left.keys():
        if not _cleared(run, DELETED):
            left[run] = run
    if remains := left.get(folder.path.resolve()):
        raise _remains(remains)


def _cleared(folder: Path, mark: str) -> bool:
    """The mark goes last, so that what is left after a fault can be found again."""
    try:
        for path in sorted(folder.iterdir(), key=lambda path: path.name == mark):
            remove(path)
    except OSError:
        return not os.path.exists(folder)  # another delete may have cleared it
    with contextlib.suppress(OSError):
        folder.rmdir()
    return True


def _remains(path: Path) -> StorageError:
    return StorageError(f"It is deleted, but some files in {path} could not be removed. Remove that folder.")


def _readable(home: Path) -> Iterator[Conversation]:
    for file in home.glob(f"chats/*/{HEADER}"):
        with contextlib.suppress(UnreadableError):
            yield Conversation(file.parent)


@dataclass(frozen=True)
class Listed:
    id: str
    started: str
    title: str  # its first message
    turns: int
    report: str | None  # the id of the run that it follows up


def conversations(home: Path) -> list[Listed]:
    """Newest first. One without a turn is among them, since it may hold uploads."""
    found = []
    for file in home.glob(f"chats/*/{HEADER}"):
        turns = read_lines(file.with_name(TURNS))
        try:
            conversation = Conversation(file.parent)
        except UnreadableError:
            found.append(Listed(file.parent.name, "", "(damaged)", len(turns), None))
            continue
        if not conversation.is_deleted:
            title = turns[0].get("message", "") if turns else conversation.unanswered(0) or "(no message)"
            report = conversation.report.path.name if conversation.report else None
            found.append(Listed(conversation.id, conversation.header.started, title, len(turns), report))
    return sorted(found, key=lambda listed: listed.started, reverse=True)
