"""A scripted model that plays every role of a report, and the small web that it reports on."""

import json

from servers import says

TOPIC = "Explain the Velmora Bridge"
PAGES = {
    "design": "Ingrid Halvorsen designed the steel arches. The steel arches were designed to flex in wind.",
    "traffic": "A railway carries freight traffic over the water. Freight traffic peaks in autumn months.",
    "repairs": "Crews finished major repairs in 1984. The repairs replaced every rusted rivet.",
    "tolls": "Drivers pay tolls at the eastern gate. The tolls fund a maritime museum.",
}
PLAN = {
    "sections": [
        {"heading": "Design", "question": "Who designed the steel arches?"},
        {"heading": "Traffic", "question": "What freight traffic does the railway carry?"},
        {"heading": "Repairs", "question": "When did crews finish major repairs?"},
    ]
}
TOLLS = "Where do drivers pay bridge tolls?"


def verdict(score=9, gaps=()):
    scores = dict.fromkeys(("relevance", "completeness", "clarity"), score)
    return scores | {"issues": ["Too thin."], "suggested_fixes": ["Add detail."], "gap_questions": list(gaps)}


def publish(web):
    web.pages.clear()
    for name, text in PAGES.items():
        web.add(f"/{name}", f"Velmora Bridge {name}", text)


class Author:
    """Answers by role. A role's replies are used up in order, and the last repeats."""

    ROLES = (
        ("plan", "You plan"),
        ("critique", "You review"),
        ("summary", "You summarise"),
        ("smooth", "You edit"),
        ("translate", "You translate"),
        ("agent", "You gather"),
        ("revise", "A reviewer said"),
        ("write", "using only the given text"),
    )

    def __init__(self, speed=40):
        self.replies = {
            "plan": [PLAN],
            "critique": [verdict()],
            "write": [self.first_fact],
            "revise": [self.first_fact],
        }
        self.replies |= {"summary": ["Ingrid Halvorsen designed the steel arches."], "smooth": ["Fine."]}
        self.speed = speed
        self.roles = []

    def __call__(self, exchange):
        prompt = "\n".join(message["content"] for message in exchange.body["messages"])
        role = next(role for role, sign in self.ROLES if sign in prompt)
        self.roles.append(role)
        replies = self.replies[role]
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        reply = reply(exchange) if callable(reply) else reply
        if reply is not None:
            says(reply if isinstance(reply, str) else json.dumps(reply), speed=self.speed)(exchange)

    @staticmethod
    def best_source(exchange):
        blocks = exchange.body["messages"][-1]["content"].split("\n\n")
        return blocks[1 if blocks[0].startswith("Topic:") else -2].partition(": ")[2]

    def first_fact(self, exchange):
        return self.best_source(exchange).partition(". ")[0].rstrip(".") + "."
