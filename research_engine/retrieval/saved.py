"""A finished run's sources and citations, as documents and passages again."""

import json

from research_engine.records import Citation, Document, Passage, Place, Source
from research_engine.retrieval.passages import passages, sentences
from research_engine.runs.folder import RunFolder, layout_file
from research_engine.sources.addresses import is_url


def saved_documents(folder: RunFolder) -> list[Document]:
    """In the order of their numbers."""
    return [_document(folder, source) for source in folder.result().sources]


def _document(folder: RunFolder, source: Source) -> Document:
    name = layout_file(source)
    layout = json.loads(folder.text(name)) if (folder.path / name).exists() else {}
    return Document(
        source.location,
        source.title,
        folder.source_text(source),
        pages=tuple(layout.get("pages", ())),
        places=tuple(Place(**place) for place in layout.get("places", ())),
        local=not is_url(source.location),
        authors=tuple(source.authors),
        **{name: getattr(source, name) for name in ("date", "year", "doi", "remembered")},
    )


def cited_passage(document: Document, citation: Citation) -> Passage:
    """The cited sentence with its headings and lead-in, as the saved text gives them."""
    around = next((p for p in passages(document) if p.start <= citation.start < p.end), None)
    spans = {(s.start, s.end): s for s in sentences(around)} if around else {}
    return spans.get((citation.start, citation.end)) or Passage(document, citation.start, citation.end)
