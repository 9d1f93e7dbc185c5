"""`research claims`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from evals.terminal import show_json, tell


def claims(reports: Annotated[Path, Argument(metavar="REPORTS.jsonl")]) -> None:
    """List each claim of some reports with the addresses that it cites.

    Reads rows of {id, markdown}, a run folder or Markdown files, and writes a JSON line a claim.
    """
    from evals.arms.reports_file import read_reports
    from evals.reading import read_report

    given = read_reports(reports, needs_ids=False)
    has_repeats = len({report.repeat for report in given}) > 1
    total = cited = broken = 0
    for report in given:
        for claim in read_report(report.markdown, question=report.question).claims:
            line: dict[str, object] = {"id": report.id, "claim": claim.text, "urls": claim.urls}
            if has_repeats:
                line["repeat"] = report.repeat
            if claim.missing_references:
                line["missing"] = claim.missing_references
            show_json(line)
            total, cited = total + 1, cited + claim.cited
            broken += bool(claim.missing_references)
    tell(
        f"Reports: {len(given):,}. Claims: {total:,}. Cited: {cited:,}."
        f" Citing a reference that has no address: {broken:,}."
    )
