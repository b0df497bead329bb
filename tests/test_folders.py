"""The library's folders: kept current, never emptied by a missing drive, and sorted into collections."""

import json
import shutil
from pathlib import Path

import pytest
from conftest import wait_until
from samples import ANSWER, BRIDGE, ENGINEER

from research_engine.library.reading import Stamps


@pytest.fixture
def folder(research, tmp_path):
    (tmp_path / "drive/people").mkdir(parents=True)
    (tmp_path / "drive/bridge.txt").write_text(BRIDGE)
    (tmp_path / "drive/people/ingrid.txt").write_text(ENGINEER)
    return tmp_path / "drive"


def held(research, *flags):
    return [Path(entry["location"]).name for entry in json.loads(research("library", "--json", *flags).out)]


@pytest.mark.parametrize("mount_point_stays", [True, False])
def test_an_unmounted_drive_keeps_its_documents_with_a_warning(research, folder, mount_point_stays):
    Path("other.txt").write_text("It stays at hand.")
    research("ingest", folder, "other.txt")
    folder.rename("elsewhere")
    if mount_point_stays:
        folder.mkdir()
    assert "may not be mounted" in research("ingest").err
    assert held(research) == ["bridge.txt", "ingrid.txt", "other.txt"]


@pytest.mark.parametrize("is_a_drive", [True, False])
def test_an_emptied_subfolder_is_told_from_a_drive_below_the_root(research, folder, monkeypatch, is_a_drive):
    real = Stamps.of
    monkeypatch.setattr(
        Stamps, "of", lambda self, path: real(self, path) + "0" * (is_a_drive and "people" in path)
    )
    research("ingest", folder)
    (folder / "people/ingrid.txt").unlink()
    research("ingest")
    assert held(research) == ["bridge.txt", "ingrid.txt"][: 1 + is_a_drive]


def test_the_server_follows_its_folders_and_brings_back_nothing_that_was_removed(
    research, folder, start_site
):
    research("ingest", folder)
    research("library", "remove", folder / "bridge.txt")
    site = start_site()

    def found(word):
        return [
            Path(hit["location"]).name for hit in site.get("/api/library/search", params={"q": word}).json()
        ]

    (folder / "ferry.txt").write_text("The ferry sails at noon.")
    wait_until(lambda: found("noon") == ["ferry.txt"])
    (folder / "ferry.txt").write_text("The ferry sails at dusk.")
    shutil.rmtree(folder / "people")
    wait_until(lambda: found("dusk") == held(research) == ["ferry.txt"])
    research("ingest", folder / "bridge.txt")
    assert held(research) == ["bridge.txt", "ferry.txt"]


def test_the_server_follows_a_lone_file(research, notes, start_site):
    research("ingest", notes)
    site = start_site()
    for word in ("noon", "dusk"):
        notes.write_text(f"The ferry sails at {word}.")
        wait_until(lambda word=word: site.get("/api/library/search", params={"q": word}).json())
    assert site.get("/api/sources").json()["library_warnings"] == []


def test_a_file_is_read_again_when_its_reader_has_changed(research, folder, monkeypatch):
    research("ingest", folder)
    monkeypatch.setattr("research_engine.readers.VERSION", 99)
    assert "2 changed" in research("ingest").out


def test_a_question_is_limited_to_a_collection_which_a_folder_s_new_files_join(research, ask, model, folder):
    research("ingest", folder)
    research("ingest", folder / "people", "--collection", "People")
    assert research("library", "collect", "Works", folder / "bridge.txt").out.split() == [
        "1",
        "People",
        "1",
        "Works",
    ]
    (folder / "people/olga.txt").write_text("Olga painted the towers.")
    research("ingest")
    assert held(research, "--collection", "people") == ["ingrid.txt", "olga.txt"]
    assert ask("--collection", "works").published == [ANSWER]
    assert "bridge.txt" not in str(ask("--collection", "People").result["sources"])
    assert "It has: People, Works" in ask("--collection", "Wroks").error
    assert "whole folder" in research("library", "uncollect", "People", folder / "people/olga.txt").error
    assert json.loads(research("library", "uncollect", "People", "--json").out) == {"Works": 1}
    assert len(held(research)) == 3
