"""JSON at orjson's speed, in ASCII: it reads the same in any encoding, and has no control codes."""

import json
import re
from typing import Any

import orjson

_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")


def ascii_json(fields: dict[str, Any]) -> str:
    try:
        text = orjson.dumps(fields).decode()
    except orjson.JSONEncodeError:  # It refuses a path whose bytes are not UTF-8.
        texts = {k: orjson.Fragment(json.dumps(v)) for k, v in fields.items() if isinstance(v, str)}
        text = orjson.dumps(fields | texts).decode()
    return text if text.isascii() else _NOT_ASCII.sub(lambda run: json.dumps(run[0])[1:-1], text)
