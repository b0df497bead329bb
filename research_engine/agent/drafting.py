"""What the agent wrote when it had read enough, as sections to verify like any others."""

import re
from dataclasses import dataclass

from research_engine.brief import Brief
from research_engine.checking.prose import claims_in
from research_engine.draft import Piece
from research_engine.records import Passage
from research_engine.report.headings import heading_for

LEAST_WORDS = 3  # fewer only say that it is done


@dataclass(frozen=True)
class Exploration:
    reply: str = ""
    seen: tuple[Passage, ...] = ()

    @property
    def text(self) -> str:
        return self.reply if len(self.reply.split()) >= LEAST_WORDS else ""

    def sections(self, brief: Brief) -> list[Piece]:
        """Each is checked against all that the agent was shown."""
        parts, sections = ["", *re.split(r"^#+ +(.*)$", self.text, flags=re.M)], []
        for proposed, body in zip(parts[::2], parts[1::2], strict=True):
            if self.seen and (written := tuple(claims_in(body, self.seen))):
                bare = Piece(brief.question, evidence=self.seen)
                heading = heading_for(bare, proposed, brief.question)
                sections.append(Piece(brief.question, heading=heading, evidence=self.seen, written=written))
        return sections
