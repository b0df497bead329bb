"""A scripted model that plays every role of a report, and the small web that it reports on."""

import json
import re

from servers import says

TOPIC = "Explain the Velmora Bridge"
PAGES = {
    "design": "Ingrid Halvorsen designed the steel arches. The steel arches were designed to flex in wind.",
    "traffic": "A railway carries freight traffic over the water. Freight traffic peaks in autumn months.",
    "repairs": "Crews finished major repairs in 1984. The repairs replaced every rusted rivet.",
}
PARTS = [
    "Who designed the steel arches?",
    "What freight traffic does the railway carry?",
    "When did crews finish major repairs?",
]
TOLLS = "Where do drivers pay tolls?"
TOLL_PAGE = "Drivers pay tolls at the eastern gate. The tolls fund a maritime museum."


def brief(*parts, **fields):
    lines = [f"{name.title()}: {value}" for name, value in fields.items()]
    return "\n".join([*lines, *(f"Part: {part}" for part in parts or PARTS)])


def publish(web):
    web.pages.clear()
    for name, text in PAGES.items():
        web.add(f"/{name}", f"Velmora Bridge {name}", text)


def last_message(exchange):
    return exchange.body["messages"][-1]["content"]


class Author:
    """Answers by role. A role's replies are used up in order, and the last repeats."""

    ROLES = (
        ("form", "You sort questions"),
        ("plan", "You plan"),
        ("wish", "You read a wish"),
        ("guess", "You are an expert. You answer"),
        ("compares", "You read questions closely"),
        ("probe", "descale an espresso machine"),
        ("judge", "You are an expert librarian"),
        ("settles", "You judge answers"),
        ("heading", "Name the topic"),
        ("restate", "You restate"),
        ("conclusion", "Now close"),
        ("summary", "You summarise"),
        ("aspects", "You name the aspects"),
        ("table", "You fill in"),
        ("translate", "You translate"),
        ("agent", "You gather"),
        ("revise", "A reviewer said"),
        ("write", "You write one section"),
        ("write", "using only the given text"),
    )

    def __init__(self, speed=40):
        self.replies = {
            "form": [self.form],
            "plan": [brief()],
            "probe": [
                lambda exchange: "Yes" if re.search("limescale|boiler", last_message(exchange)) else "No"
            ],
            "judge": ["Yes"],
            "settles": ["No"],
            "guess": ["It may be so."],
            "heading": ["?"],
            "aspects": ["none"],
            "restate": ["Nobody knows."],
            "write": [self.first_fact],
            "revise": [self.first_fact],
            "summary": ["Ingrid Halvorsen designed the steel arches."],
            "conclusion": ["Buy a ticket for the ferry."],
        }
        self.speed = speed
        self.roles = []
        self.prompts = {}

    def __call__(self, exchange):
        prompt = "\n".join(message["content"] for message in exchange.body["messages"])
        role = next(role for role, sign in self.ROLES if sign in prompt)
        self.roles.append(role)
        self.prompts.setdefault(role, []).append(prompt)
        replies = self.replies[role]
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        reply = reply(exchange) if callable(reply) else reply
        if reply is not None:
            says(reply if isinstance(reply, str) else json.dumps(reply), speed=self.speed)(exchange)

    @staticmethod
    def form(exchange):
        return (
            "fact" if re.search("Question: (Who|When|Which|Wer) ", last_message(exchange)) else "explanation"
        )

    @staticmethod
    def best_source(exchange):
        blocks = last_message(exchange).split("\n\n")
        return (
            " ".join(re.findall(r"^Note \d+: (.*)", last_message(exchange), re.M))
            or blocks[-2].partition(": ")[2]
        )

    def first_fact(self, exchange):
        return self.best_source(exchange).partition(". ")[0].rstrip(".") + "."
