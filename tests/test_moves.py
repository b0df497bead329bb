"""A file that is renamed or moved keeps its collections, and one that was removed stays out."""

import json
import os
import shutil
from pathlib import Path

import pytest

from research_engine.core.settings import Settings
from research_engine.library.records import RecordStore
from research_engine.library.sketches import most_alike, sketch
from research_engine.library.sync import sync


@pytest.fixture(autouse=True)
def _files():
    for name in ("a/one.txt", "a/sub/two.txt", "a/sub/deep/three.txt", "b/four.txt"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(f"This is the text of {Path(name).stem}.")


@pytest.fixture
def held(research):
    return lambda *flags: [
        os.path.relpath(entry["location"]) for entry in json.loads(research("library", "--json", *flags).out)
    ]


def watch(*roots):
    """What the watcher does, a root at a time."""
    settings = Settings.load()
    for root in roots:
        sync(RecordStore(settings.home), [Path(root).resolve()], "documents", settings, asked=False)


@pytest.mark.parametrize("order", ["ab", "ba"])
@pytest.mark.parametrize(
    ("old", "new", "files"),
    [
        ("a/one.txt", "a/uno.md", ["a/uno.md"]),
        ("a/one.txt", "b/one.txt", ["b/one.txt"]),
        ("a/sub", "a/other", ["a/other/deep/three.txt", "a/other/two.txt"]),
        ("a/sub", "b/c/sub", ["b/c/sub/deep/three.txt", "b/c/sub/two.txt"]),
    ],
)
@pytest.mark.parametrize("is_removed", [False, True])
def test_a_move_is_followed(research, held, old, new, files, order, is_removed):
    research("ingest", "a", "b")
    research("library", "collect", "Kept", old)
    if is_removed:
        research("library", "remove", old)
    os.renames(old, new)
    watch(*order)
    if is_removed:
        assert not set(files) & set(held())
        research("ingest", new)
    assert (held("--collection", "Kept"), len(held())) == (files, 4)


def test_a_renamed_root_keeps_its_ids_and_its_collection_takes_new_files(research, held):
    research("ingest", "a", "--collection", "Kept")
    ids = [entry["id"] for entry in json.loads(research("library", "--json").out)]
    os.rename("a", "z")
    assert research("ingest", "z").out == "0 added, 0 changed, 3 unchanged, 0 removed, 0 unread.\n"
    assert [entry["id"] for entry in json.loads(research("library", "--json").out)] == ids
    assert RecordStore(Path("home")).document(str(Path("z/one.txt").resolve())).location.endswith("z/one.txt")
    Path("z/new.txt").write_text("It is new.")
    assert "They stay" not in research("ingest").err
    assert len(held("--collection", "Kept")) == 4


def test_a_file_that_was_ingested_alone_is_followed_in_its_folder(research, held):
    research("ingest", "a/one.txt", "--collection", "Kept")
    os.rename("a/one.txt", "a/uno.txt")
    research("ingest")
    assert held() == held("--collection", "Kept") == ["a/uno.txt"]
    assert "uno.txt  uno.txt" in research("library").out


def test_a_folder_that_is_emptied_into_another_does_not_widen_its_collection(research, held):
    research("ingest", "a")
    research("library", "collect", "Kept", "a/sub")
    os.rename("a/sub/deep", "a/deep")
    os.renames("a/sub/two.txt", "a/two.txt")
    research("ingest")
    assert held("--collection", "Kept") == ["a/deep/three.txt", "a/two.txt"]


def test_a_file_that_is_moved_out_of_a_collection_s_folder_leaves_it(research, held):
    research("ingest", "a")
    research("library", "collect", "Kept", "a/sub")
    os.rename("a/sub/two.txt", "a/two.txt")
    research("ingest")
    assert held("--collection", "Kept") == ["a/sub/deep/three.txt"]


def test_a_move_by_copying_is_followed(research, held):
    research("ingest", "a", "b")
    research("library", "collect", "Kept", "a/sub")
    shutil.copytree("a/sub", "b/sub")
    watch("b")
    shutil.rmtree("a/sub")
    watch("a")
    assert held("--collection", "Kept") == ["b/sub/deep/three.txt", "b/sub/two.txt"]


def test_of_two_copies_in_a_renamed_folder_the_removed_one_stays_out(research, held):
    shutil.copy("a/sub/two.txt", "a/sub/copy.txt")
    research("ingest", "a")
    research("library", "remove", "a/sub/copy.txt")
    os.rename("a/sub", "a/z")
    watch("a")
    assert held() == ["a/one.txt", "a/z/deep/three.txt", "a/z/two.txt"]


def test_a_backup_does_not_take_the_place_of_a_drive_that_is_away(research, held):
    research("ingest", "a", "--collection", "Kept")
    with RecordStore(Path("home")).database.writing() as db:
        db.execute("UPDATE documents SET stamp = stamp || '0'")  # another device
    os.rename("a", "backup")
    research("ingest", "backup")
    assert held("--collection", "Kept") == ["a/one.txt", "a/sub/deep/three.txt", "a/sub/two.txt"]


def test_a_collection_is_renamed_and_never_merged(research):
    research("ingest", "a", "--collection", "A")
    research("ingest", "b", "--collection", "B")
    assert "already" in research("library", "rename", "a", "b").error
    assert json.loads(research("library", "rename", "a", "C", "--json").out) == {"B": 1, "C": 3}


MINUTES = (
    "The board met on Tuesday and agreed to replace the pumps at the north station. Costs were put at "
    "40,000 crowns. The work starts in May, when the river is low, and should take six weeks."
)
EDITED = MINUTES.replace("40,000", "45,000") + " The mayor was absent."


@pytest.mark.parametrize("order", ["ab", "ba"])
@pytest.mark.parametrize(
    ("member", "new"),
    [("a/c/minutes.txt", "a/c/final.txt"), ("a/c/minutes.txt", "b/final.md"), ("a/c", "b/d/minutes.txt")],
)
def test_a_file_that_is_moved_and_edited_keeps_its_collection(research, held, member, new, order):
    Path("a/c").mkdir()
    Path("a/c/minutes.txt").write_text(MINUTES)
    research("ingest", "a", "b")
    research("library", "collect", "Kept", member)
    os.renames("a/c/minutes.txt", new)
    Path(new).write_text(EDITED)
    Path("b/other.txt").write_text("The board of the choir met on Tuesday and agreed on the songs.")
    watch(*order)
    assert (held("--collection", "Kept"), len(held())) == ([new], 6)


def test_a_file_that_was_ingested_alone_is_followed_through_an_edit(research, held):
    Path("a/minutes.txt").write_text(MINUTES)
    Path("a/draft.txt").write_text(MINUTES + " Draft.")
    research("ingest", "a/minutes.txt", "--collection", "Kept")
    Path("a/minutes.txt").rename("a/final.txt").write_text(EDITED)
    assert "takes its collections" in research("ingest").err
    assert held() == held("--collection", "Kept") == ["a/final.txt"]
    assert RecordStore(Path("home")).roots() == [Path("a/final.txt").resolve()]


def test_a_renamed_root_whose_file_was_edited_is_not_kept_twice(research, held):
    Path("b/four.txt").write_text(MINUTES)
    research("ingest", "b", "--collection", "Kept")
    os.rename("b", "z")
    Path("z/four.txt").write_text(EDITED)
    research("ingest", "z")
    assert held() == held("--collection", "Kept") == ["z/four.txt"]
    assert "They stay" not in research("ingest").err


@pytest.mark.parametrize(("text", "days"), [("Otters eat crabs and sleep in the kelp.", 0), (EDITED, 8)])
def test_a_deleted_file_leaves_its_collection_to_no_stranger(research, held, text, days):
    Path("a/minutes.txt").write_text(MINUTES)
    research("ingest", "a")
    research("library", "collect", "Kept", "a/minutes.txt")
    os.remove("a/minutes.txt")
    watch("a")
    with RecordStore(Path("home")).database.writing() as db:
        db.execute("UPDATE sketches SET since = since - ?", (days * 24 * 3600,))
    Path("a/new.txt").write_text(text)
    watch("a")
    assert (held("--collection", "Kept"), "a/new.txt" in held()) == ([], True)


@pytest.mark.parametrize(("kept", "is_alike"), [(1000, True), (800, True), (500, False), (0, False)])
def test_texts_are_alike_if_they_share_most_of_their_words(kept, is_alike):
    old = [f"old{n}" for n in range(1000)]
    new = old[:kept] + [f"new{n}" for n in range(1000 - kept)]
    assert bool(most_alike({"old": sketch(" ".join(old))}, {"new": sketch(" ".join(new))})) == is_alike


def test_a_library_of_version_3_gains_the_table_of_sketches(research, held):
    research("ingest", "a", "--collection", "Kept")
    with RecordStore(Path("home")).database.reading() as db:
        db.executescript("DROP TABLE sketches; PRAGMA user_version = 3")
    assert research("ingest", "b").status == 0
    assert (len(held("--collection", "Kept")), len(held())) == (3, 4)


def test_a_number_that_is_both_a_folder_and_an_id_removes_nothing(research, held):
    os.rename("b", "1")
    research("ingest", "a", "1")
    assert "both a folder and the id" in research("library", "remove", "1").error
    assert "not in the library" in research("library", "remove", "~no-such-user/file").error
    assert len(held()) == 4
    research("library", "remove", "./1")
    assert held() == ["a/one.txt", "a/sub/deep/three.txt", "a/sub/two.txt"]
