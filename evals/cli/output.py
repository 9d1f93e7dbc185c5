"""Results go to stdout, and all else to stderr."""

import json
import re
import sys

# Text from pages and models must not be able to drive the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def show(text: str) -> None:
    print(_CONTROL.sub("", text))


def show_json(value: object) -> None:
    print(json.dumps(value, allow_nan=False))


def tell(text: str) -> None:
    print(_CONTROL.sub("", text), file=sys.stderr, flush=True)
