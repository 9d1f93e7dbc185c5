"""How many of the citation markers in other systems' reports lead to their address.

    RESEARCH_DATA_DIR=DIR python -m benchmarks.citations [--half even|odd] [--misses]

Markers and entries are counted here with plain patterns that share nothing with `evals.reading`.
A marker is resolved when one claim has both its address and the words that stand next to it.
"""

import argparse
import os
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from evals.arms.reports_file import read_reports
from evals.reading import ReadClaim, read_report

FILES = {
    "open_deep_research": "open_deep_research/deep_research_bench_gpt-4.1.jsonl",
    "gpt_researcher": "gpt_researcher/evaluation_records.jsonl",
}
HALVES = {"all": slice(None), "odd": slice(0, None, 2), "even": slice(1, None, 2)}
"""By row number, from 1."""

_ADDRESS = r"https?://(?:[^\s()]|\([^\s()]*\))+"
_LINK = rf"\[(?P<text>(?:[^\[\]\n]|\[[^\[\]\n]*\])*)\]\((?P<url>{_ADDRESS})\)"
_NUMBERS = r"[\[【](?P<numbers>\d{1,3}(?: *[-–,，、] *\d{1,3})*)[\]】]"
_MARKER = re.compile(f"{_LINK}|{_NUMBERS}")
_ENTRY = re.compile(r"^(?:[-*] )?(?:[\[【](\d+)[\]】]|(\d+)\. )", re.M)
_EARLY_ENTRY = re.compile(r"^\[\d+\] .*https?://.*", re.M)
_LIST_TITLE = re.compile(r"^[#*].{0,12}(?:sources|references|参考|来源|引用).{0,12}$", re.I | re.M)
_NEIGHBOURS = 10


@dataclass(frozen=True)
class Marker:
    url: str
    beside: tuple[str, ...]
    """The letters before it and, for a link, those in it and after it."""
    shown: str

    def is_in(self, claim: ReadClaim) -> bool:
        if self.url not in claim.urls:
            return False
        leads = [lead for lead in claim.context if lead.endswith((":", "："))]
        text = _letters(" ".join([*leads, claim.text]))
        return any(letters in text for letters in self.beside if letters)


def markers(markdown: str) -> list[Marker]:
    """Each inline link, and each cited number that the last source list has an address for."""
    titles = list(_LIST_TITLE.finditer(markdown))
    start = titles[-1].start() if titles else len(markdown)
    body, entries = _EARLY_ENTRY.sub("", markdown[:start]), dict(_entries(markdown[start:]))
    found = []
    for marker in _MARKER.finditer(body):
        before = body[max(0, marker.start() - 2000) : marker.start()].rstrip()
        # Nothing of an earlier sentence, line or cell, which another claim would have.
        own = filter(None, map(_letters, reversed(re.split(r"[\n|。]|\. ", _bare(before)))))
        beside = [next(own, "")[-_NEIGHBOURS:]]
        if marker["url"]:
            after = re.split(r"[\n|。]|\. ", _bare(body[marker.end() :][:2000]))[0]
            beside += [_letters(marker["text"]), _letters(after)[:_NEIGHBOURS]]
            urls = [marker["url"]]
        else:
            urls = [entries[n] for n in _numbers(marker["numbers"]) if n in entries]
        found += [Marker(url, tuple(beside), before[-60:] + marker[0]) for url in urls]
    return found


def misses(markdown: str) -> list[Marker]:
    claims = read_report(markdown).claims
    return [marker for marker in markers(markdown) if not any(map(marker.is_in, claims))]


def _entries(listing: str) -> Iterator[tuple[int, str]]:
    starts = list(_ENTRY.finditer(listing))
    ends = [start.start() for start in starts[1:]] + [len(listing)]
    for start, end in zip(starts, ends, strict=False):
        entry = listing[start.end() : end].split("\n\n")[0]
        if urls := [link["url"] for link in re.finditer(_LINK, entry)] or re.findall(
            _ADDRESS, entry
        ):
            yield int(start[1] or start[2]), urls[0]


def _numbers(text: str) -> Iterator[int]:
    for part in re.split("[,，、]", text):
        first, last = (int(re.split("[-–]", part)[end]) for end in (0, -1))
        yield from range(first, last + 1) if first <= last else (first, last)


def _bare(text: str) -> str:
    return re.sub(_ADDRESS, "", _MARKER.sub("", text))


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=HALVES, default="all")
    parser.add_argument("--misses", action="store_true", help="list the unresolved markers")
    options = parser.parse_args()
    if not (data := os.environ.get("RESEARCH_DATA_DIR")):
        parser.error("set RESEARCH_DATA_DIR to the folder of public data")
    print("| System | Reports | Markers | Resolved | CPU a report |\n|---|--:|--:|--:|--:|")
    for name, file in FILES.items():
        reports = read_reports(Path(data, file), needs_ids=False)[HALVES[options.half]]
        start = time.process_time()
        for report in reports:
            read_report(report.markdown)
        each = (time.process_time() - start) / len(reports)
        total = sum(len(markers(report.markdown)) for report in reports)
        missed = [(report.id, miss) for report in reports for miss in misses(report.markdown)]
        resolved = total - len(missed)
        print(
            f"| {name} | {len(reports)} | {total:,} | {resolved:,} ({resolved / total:.1%})"
            f" | {each * 1000:.0f} ms |"
        )
        for report_id, miss in missed if options.misses else ():
            print(f"    {report_id}: {miss.shown!r} -> {miss.url}")


if __name__ == "__main__":
    main()
