"""The forms in which a model is asked to reply, read with some patience."""

import json
import re
from collections import defaultdict
from typing import Any

_FIELD = re.compile(r"^[ \t*#>-]*+(?:\d+[.)] )?\**([A-Za-z]+)(?: \d+)?\**\s*[:：]\**(.*)$", re.M)


def fields_in(text: str) -> defaultdict[str, list[str]]:
    """The values of lines such as `Search: tide tables`, by their name in lower case."""
    fields: defaultdict[str, list[str]] = defaultdict(list)
    for name, said in _FIELD.findall(text):
        value = " ".join(said.split())
        if re.fullmatch(r'["“][^"“”]*["”]', value):
            value = value[1:-1]
        if value.lower().strip(".") not in ("", "none", "n/a", "-") and value not in fields[name.lower()]:
            fields[name.lower()].append(value)
    return fields


def first_json(text: str) -> Any:
    """The object that starts at the first brace, whatever prose or fence is around it."""
    try:
        return json.JSONDecoder(strict=False).raw_decode(text, text.index("{"))[0]
    except (ValueError, RecursionError):
        return None
