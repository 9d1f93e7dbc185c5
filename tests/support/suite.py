"""A suite of three questions on the pages of `world`."""

from tests.support import world

FEES = {"Alder": "2.9%", "Birch": "1.4%", "Cedar": "3.5%"}


def fee(subject, value=None):
    value = value or FEES[subject]
    return {"text": f"The fee of {subject} is {value}.", "subject": subject, "values": [value]}


QUESTIONS = [
    {
        "id": "broad",
        "question": world.PARTLY_ANSWERABLE,
        "kind": "broad",
        "facts": [fee(subject) for subject in FEES],
        "unanswerable": ["the mascot of Alder"],
    },
    # One of its facts is on no page, so the right recall is one half.
    {
        "id": "007",
        "question": world.NARROW,
        "kind": "narrow",
        "facts": [fee("Alder"), fee("Zelkova", "9.9%")],
    },
    {"id": "=1+1", "question": world.FAN_OUT, "kind": "broad", "facts": [fee("Birch")]},
]
