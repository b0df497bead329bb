import json

import pytest
from libzim.writer import Creator, Hint, Item, StringProvider
from samples import ANSWER, BRIDGE, ENGINEER

from research_engine.core.settings import Settings
from research_engine.sources.zim import ZimArchive


class Article(Item):
    def __init__(self, title, text):
        super().__init__()
        self.get_path = lambda: title.replace(" ", "_")
        self.get_title = lambda: title
        self.get_mimetype = lambda: "text/html"
        self.get_contentprovider = lambda: StringProvider(f"<html><body><p>{text}</p></body></html>")
        self.get_hints = lambda: {Hint.FRONT_ARTICLE: True}


@pytest.fixture(params=[True, False], ids=["full text", "titles only"])
def zim(request, tmp_path):
    with Creator(path := tmp_path / "wiki.zim").config_indexing(request.param, "eng") as creator:
        creator.add_metadata("Date", "2020-03-31")
        creator.add_item(Article("Velmora Bridge", BRIDGE))
        creator.add_item(Article("Ingrid Halvorsen", ENGINEER))
    return path


def test_an_archive_alone_answers_a_question(ask, research, model, zim):
    outcome = ask("--zim", zim)
    assert outcome.published == [ANSWER]
    source = outcome.result["sources"][0]
    assert (source["location"], source["date"]) == (f"{zim}#Velmora_Bridge", "2020-03-31")
    assert json.loads(research("read", source["location"], "--json").out)["text"] == f"{BRIDGE}\n"


def test_a_broken_archive_is_named_before_any_model_is_needed(ask, tmp_path):
    (path := tmp_path / "cut.zim").write_bytes(b"ZIM\x04 and no more")
    outcome = ask("--zim", path)
    assert (outcome.status, "not a whole ZIM file" in outcome.error) == (1, True)


def test_the_opening_of_an_article_is_found_after_many_tags_that_never_end(tmp_path):
    with Creator(path := tmp_path / "wiki.zim") as creator:
        creator.add_item(Article("Bridge", "<p " * 60_000 + f"<p>{BRIDGE}"))
    archive = ZimArchive(path, Settings())
    assert {archive.preview("Bridge") for _ in range(20)} == {("Bridge", BRIDGE)}
