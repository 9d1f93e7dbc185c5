"""Which labelled items may be used to fit a judge, and which only to report on it."""

import hashlib


def in_fit_split(key: str) -> bool:
    """`key` is the claim or the fact, so that all items about one fall on the same side."""
    return int(hashlib.sha256(key.encode()).hexdigest(), 16) % 2 == 0
