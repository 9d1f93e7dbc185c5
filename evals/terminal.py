"""Results go to stdout, and all else to stderr."""

import json
import re
import sys
import time

# Text from pages and models must not be able to drive the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")

_QUIET_SECONDS = 3


def show(text: str) -> None:
    print(_CONTROL.sub("", text))


def show_json(value: object) -> None:
    print(json.dumps(value, allow_nan=False))


def tell(text: str) -> None:
    # Python callers have no masked stream. Imported here, to keep `research --help` quick.
    from research_system.masking import mask_message

    print(_CONTROL.sub("", mask_message(text)), file=sys.stderr, flush=True)


class JudgingProgress:
    """Tells how many items are judged, now and then."""

    def __init__(self) -> None:
        self._told = time.monotonic()

    def __call__(self, name: str, done: int, total: int) -> None:
        if done < total and time.monotonic() - self._told > _QUIET_SECONDS:
            self._told = time.monotonic()
            tell(f"{name}: {done:,} of {total:,} judged")
