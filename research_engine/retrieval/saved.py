"""A finished run's sources and citations, as documents and passages again."""

import dataclasses
import json
from collections.abc import Iterable

from research_engine.core.addresses import is_url
from research_engine.core.records import Citation, Document, Passage, Place, Source
from research_engine.retrieval.passages import passages, sentences
from research_engine.runs.folder import RunFolder, layout_file


def saved_documents(folder: RunFolder) -> list[Document]:
    """In the order of their numbers."""
    return [document_of(folder, source, folder.source_text(source)) for source in folder.result().sources]


def document_of(folder: RunFolder, source: Source, text: str) -> Document:
    name = layout_file(source)
    layout = json.loads(folder.text(name)) if folder.has(name) else {}
    return Document(
        source.location,
        source.title,
        text,
        pages=tuple(layout.get("pages", ())),
        places=tuple(Place(**place) for place in layout.get("places", ())),
        local=not is_url(source.location),
        authors=tuple(source.authors),
        **{name: getattr(source, name) for name in ("date", "year", "doi", "remembered", "venue")},
    )


def cited_passage(document: Document, citation: Citation, known: Iterable[Passage] | None = None) -> Passage:
    """The cited sentence with its headings and lead-in, from the document's passages if they are `known`."""
    start, end, text = citation.start, citation.end, document.text
    around = next((p for p in known or passages(document) if p.start <= start < p.end), None)
    spans = {(s.start, s.end): s for s in sentences(around)} if around else {}
    passage = spans.get((start, end)) or Passage(document, start, end)
    if citation.lead_in.startswith("|") and (top := text.rfind(citation.lead_in, 0, start)) >= 0:
        # Format 1 knew only a header's first row, and a quotation is worded by the header that it cites.
        return dataclasses.replace(passage, kind="row", lead_in=(top, top + len(citation.lead_in)))
    return passage
