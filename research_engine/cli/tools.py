"""`research search` and `research read`."""

import argparse
import dataclasses
import json
import os
import re
from pathlib import Path

from research_engine.cli import NOT_FOUND, say
from research_engine.cli.terminal import run_async
from research_engine.core.addresses import is_url
from research_engine.core.connections import split_credentials
from research_engine.core.errors import UnreadableError
from research_engine.core.records import Request
from research_engine.core.settings import Settings
from research_engine.engine.request import checked_question, checked_url, settle_sources
from research_engine.sources.files import existing, read_file
from research_engine.sources.pages import Pages
from research_engine.sources.searcher import Query
from research_engine.sources.web import web_searcher
from research_engine.sources.zim import ZimArchive


def run(args: argparse.Namespace) -> int:
    return _search(args) if args.command == "search" else _read(args)


def _search(args: argparse.Namespace) -> int:
    where = settle_sources(
        Request("", categories=args.categories, engines=args.engines), default_folder=False
    )
    query = Query(checked_question(" ".join(args.words)), categories=where.categories, engines=where.engines)
    found = run_async(web_searcher(Settings.load(search=args.search)).search(query))
    leads = found.leads
    if found.warning:
        say(found.warning)
    if args.json:
        print(json.dumps([lead.summary() for lead in leads]))
    else:
        for number, lead in enumerate(leads, 1):
            print(f"{number}. {lead.title}\n   {lead.location}\n   {lead.snippet}\n")
    if not leads:
        say("The search worked but found nothing. Try other words.")
    return 0 if leads else NOT_FOUND


def _read(args: argparse.Namespace) -> int:
    location, settings = args.location, Settings.load()
    try:
        if location.lower().startswith(("http://", "https://")):
            document = run_async(Pages(settings).read(checked_url(location), typed=True))
        elif article := re.fullmatch(r"(.+?\.zim)(?:#(.*))?", location, re.I | re.S):
            document = ZimArchive(existing(Path(article[1])), settings).article(article[2])
        else:
            document = read_file(Path(os.path.expanduser(location)), settings)
    except UnreadableError as error:
        shown = split_credentials(location)[0] if is_url(location) else location
        raise UnreadableError(f"Cannot read {shown}: {str(error).rstrip('.')}.") from None
    for note in document.notes:
        say(f"Note: {note}.")
    print(json.dumps(dataclasses.asdict(document)) if args.json else document.text.rstrip("\n"))
    return 0
