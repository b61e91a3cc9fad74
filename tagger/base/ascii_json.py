"""JSON at orjson's speed, in ASCII: it reads the same in any encoding, and has no control codes."""

import json
import re
from typing import Any

import orjson

_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")


def ascii_json(fields: dict[str, Any]) -> str:
    try:
        text = orjson.dumps(fields).decode()
    except (
        orjson.JSONEncodeError
    ):  # It refuses the stand-ins for a path's bytes that are not UTF-8.
        texts = {key: json.dumps(it) for key, it in fields.items() if isinstance(it, str)}
        text = orjson.dumps(
            fields | {key: orjson.Fragment(it) for key, it in texts.items()}
        ).decode()
    return text if text.isascii() else _NOT_ASCII.sub(lambda run: json.dumps(run[0])[1:-1], text)
