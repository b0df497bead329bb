"""A good draft makes a good report: the real select, check and render steps, over Debian's manuals.

Each file in `ceiling/` holds a question, and the plan and draft that a strong model wrote from the flow's own
prompts. A few words of the cited sentence stand for its number.
"""

from pathlib import Path

import pytest
from author import writes
from conftest import need

pytestmark = [pytest.mark.real, pytest.mark.usefixtures("real_models")]
DOCS = Path("/usr/share/doc")


@pytest.mark.parametrize(
    ("case", "pages", "points"),
    [
        (
            "network-share",
            "sqlite3/whentouse sqlite3/useovernet sqlite3/howtocorrupt",
            ["bad idea", "corruption"],
        ),
        (
            "foreign-keys",
            "sqlite3/foreignkeys sqlite3/quirks",
            ["off by default", "PRAGMA foreign_keys = ON"],
        ),
        (
            "bisect",
            "git-doc/git-bisect git-doc/git-bisect-lk2009 git-doc/user-manual",
            ["bisect run my_script"],
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and "/" not in value else "",
)
def test_a_good_draft_keeps_its_opening_and_its_points(report, research, model, case, pages, points):
    files = [DOCS / f"{page}.html" for page in pages.split()]
    need(all(map(Path.exists, files)), "Debian's sqlite3-doc and git-doc")
    question, plan, draft = (Path(__file__).parent / "ceiling" / f"{case}.txt").read_text().split("\n---\n")
    model.asides["plan"], model.script = plan, [writes(draft)]
    outcome = report(*(f"--file={file}" for file in files), question=question)
    result = outcome.result
    assert (result["status"], result["claims"][0]["published"]) == ("answered", True)
    assert len(outcome.published) >= 0.8 * len(result["claims"])
    assert all(point in result["report"].partition("## Evidence")[0] for point in points)
    assert research("verify", result["folder"]).status == 0
