"""A scripted writer that cites the evidence it is shown, and the small web that it reports on."""

import re

from servers import says

TOPIC = "Explain the Velmora Bridge"
PAGES = {
    "design": "Ingrid Halvorsen designed the steel arches. The steel arches were designed to flex in wind.",
    "traffic": "A railway carries freight traffic over the water. Freight traffic peaks in autumn months.",
    "repairs": "Crews finished major repairs in 1984. The repairs replaced every rusted rivet.",
}
TOLLS = "Where do drivers pay tolls?"
TOLL_PAGE = "Drivers pay tolls at the eastern gate. The tolls fund a maritime museum."


def publish(web):
    web.pages.clear()
    for name, text in PAGES.items():
        web.add(f"/{name}", f"Velmora Bridge {name}", text)


def last_message(exchange):
    return exchange.body["messages"][-1]["content"]


def numbered(message):
    """The evidence's sentences, by their numbers."""
    return {int(n): text.strip() for n, text in re.findall(r"\[(\d+)\]\s(?:```\n)?([^\[\n]+)", message)}


def writes(draft, **options):
    """A step that writes this draft. For {a few words} it puts the number of the sentence that has them."""

    def step(exchange):
        shown = numbered(last_message(exchange))

        def number(words):
            return str(next((n for n, text in shown.items() if words[1] in text), 999))

        says(re.sub(r"{([^{}]+)}", number, draft), **options)(exchange)

    return step


def first_facts(exchange):
    """The first sentence of each source, all but the best under the source's title."""
    sources = re.findall(r"^Source: ([^,\n]+).*?\[(\d+)\] ([^\[\n]+)", last_message(exchange), re.M | re.S)
    sections = [f"## {title}\n{text.strip()} [{number}]" for title, number, text in sources]
    return "\n\n".join(sections).partition("\n")[2]


def reports(exchange):
    says(first_facts(exchange))(exchange)


def best_fact(exchange):
    says(first_facts(exchange).partition("\n")[0])(exchange)
