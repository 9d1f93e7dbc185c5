"""What the page's script needs to show a task's claims, losses and timeline."""

import base64
import gzip
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping

from evals.diagnosis import Diagnosis
from evals.diagnosis.stages import CAUSES, LABELS
from evals.runs.traces import TraceRow
from research_system import Report
from research_system.files import Json
from research_system.pipeline.render import ReportLayout
from research_system.tools.corpus import Corpus
from research_system.views import claim_views, find_quote, span_row

# Packed, this much text takes about 3 MB of the page.
_PAGE_CHARS = 6_000_000
_MARGINS = (4_000, 1_000, 250)


class Trails:
    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._tasks: dict[str, dict[str, Json]] = defaultdict(dict)
        self._quotes: dict[str, set[tuple[int, int]]] = defaultdict(set)
        self._texts: dict[str, str] = {}

    def add(self, arm: str, rows: Iterable[TraceRow], diagnosis: Diagnosis) -> None:
        lost = defaultdict(list)
        for loss in diagnosis.to_dict()["losses"]:
            words = {"label": LABELS[loss["stage"]], **CAUSES[loss["cause"]]._asdict()}
            lost[loss["question_id"], loss["repeat"]].append(loss | words)
        for row in rows:
            spans = list(map(span_row, row.answer.trace if row.answer else ()))
            task = self._task(row.report) if row.report else {"claims": [], "spans": spans}
            self._tasks[row.id][f"{arm} {row.repeat}"] = task | {"losses": lost[row.id, row.repeat]}

    def of(self, question_id: str) -> str:
        """Packed question by question, so that the browser unpacks only what is opened."""
        return _pack(self._tasks.get(question_id, {}))

    def stages_of(self, question_id: str) -> str:
        tasks = self._tasks.get(question_id, {}).values()
        return " ".join(sorted({loss["stage"] for task in tasks for loss in task["losses"]}))

    def pages(self) -> str:
        """The cited pages whole, or where that is too much, the text around their quotes."""
        texts = self._texts
        shown: Mapping[str, str] = texts
        for margin in _MARGINS:
            if sum(map(len, shown.values())) > _PAGE_CHARS:
                shown = {url: _around(texts[url], self._quotes[url], margin) for url in texts}
        return _pack(shown)

    def _task(self, report: Report) -> Json:
        findings, fetched = {}, {page.url: page for page in report.pages}
        for finding in report.findings:
            page = fetched.get(finding.source_url) or self._corpus.pages[finding.source_url]
            # On the live web, one address can have other text in another task.
            key = f"{page.url} {page.hash}" if fetched else page.url
            self._texts[key] = page.text
            if found := find_quote(finding.quote, page.text):
                self._quotes[key].add(found.span())
            else:
                self._quotes[key].add((0, 0))
            place = {"page": key, "exact": found and found[0]}
            findings[finding.finding_id] = finding.model_dump() | place
        cited = {finding.finding_id: finding for finding in report.findings}
        references = ReportLayout(report.question, cited, (), ()).references(report.claims)
        claims = claim_views(report.claims, findings.values(), references)
        return {"claims": claims, "spans": list(map(span_row, report.trace))}


def _around(text: str, quotes: Iterable[tuple[int, int]], margin: int) -> str:
    parts, at = [], 0
    for start, end in sorted(quotes):
        if start - margin > at:
            parts.append("\n[…]\n")
        parts.append(text[max(start - margin, at) : end + margin])
        at = max(at, end + margin)
    return "".join(parts) + ("\n[…]" if at < len(text) else "")


def _pack(value: object) -> str:
    text = json.dumps(value, separators=(",", ":"))
    return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()
