"""The watcher goes on whatever happens to its folders, and reads no more than has changed."""

import asyncio
import contextlib
import os
import shutil
import sys
import threading
from pathlib import Path

import pytest
from conftest import wait_until

from research_engine.core.settings import Settings
from research_engine.library import watching
from research_engine.library.library import DOCUMENTS, Library
from research_engine.library.sync import sync


@pytest.fixture
def root(tmp_path, request):
    (folder := tmp_path / getattr(request, "param", "notes")).mkdir()
    for name in ("a.txt", "b.txt"):
        (folder / name).write_text(f"The first text of {name}.")
    return folder


@pytest.fixture
def synced():
    return []


@pytest.fixture
def texts(root, synced, monkeypatch):
    """A watcher runs, and has swept the root once."""
    monkeypatch.setattr(watching, "LOOK_SECONDS", 0.1)
    monkeypatch.setattr(watching, "sync", lambda *a, **k: (sync(*a, **k), synced.append(a[1]))[0])
    library, loop = Library(Settings.load()), asyncio.new_event_loop()
    library.record_store.add_roots([root])
    task = loop.create_task(watching.Watcher(lambda: library).run())
    (thread := threading.Thread(target=loop.run_until_complete, args=[asyncio.wait([task])])).start()

    def read():
        with contextlib.suppress(watching.ResearchError):  # it was dropped between the two calls
            return [
                library.record_store.document(e.location).text.strip()
                for e in library.record_store.entries(DOCUMENTS)
            ]
        return []

    wait_until(lambda: synced)
    yield read
    loop.call_soon_threadsafe(task.cancel)
    thread.join()
    loop.close()
    assert task.cancelled()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
@pytest.mark.parametrize("root", ["notes", os.fsdecode(b"not\xe9s")], indirect=True, ids=ascii)
def test_watching_goes_on_after_a_name_that_is_not_utf8(root, texts):
    (root / os.fsdecode(b"caf\xe9.txt")).write_text("Coffee.")
    wait_until(lambda: "Coffee." in texts())
    (root / "d.txt").write_text("Tea.")
    wait_until(lambda: "Tea." in texts())


def test_a_root_that_is_deleted_and_made_again_is_watched_again(root, texts):
    shutil.rmtree(root)
    root.mkdir()
    for text in ("Coffee.", "Tea."):
        (root / "new.txt").write_text(text)
        wait_until(lambda text=text: texts() == [text])


def test_neither_an_unrelated_file_nor_an_edit_has_the_folder_scanned(root, texts, synced):
    for name in ("film.mkv", "download.part"):
        for size in range(5):
            (root / name).write_bytes(bytes(size))
    (root / "download.part").unlink()
    with (root / "a.txt").open("a") as file:
        file.write(" More.")
    wait_until(lambda: len(synced) > 1 and texts()[0].endswith("More."))
    assert {Path(path) for paths in synced[1:] for path in paths} == {root / "a.txt"}
