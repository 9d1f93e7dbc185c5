"""`research judge` and `research calibrate`."""

import time
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from evals.cli.options import AsJson, JudgeName, OnlyGivenConfig, Sets
from evals.terminal import JudgingProgress, show, show_json, tell

if TYPE_CHECKING:
    from evals.judges import JudgeConfig, Judgment
    from evals.labels.calibration import LabelledSet


class TaskName(StrEnum):
    support = "support"
    coverage = "coverage"


_TASKS = "support: does the evidence support the claim? coverage: does it assert the claim?"


def judge(
    file: Annotated[Path, Argument(metavar="FILE.jsonl", help="Rows of {claim, evidence}.")],
    task: Annotated[TaskName, Option(help=_TASKS)],
    judge: JudgeName = None,
    reasons: Annotated[bool, Option("--reasons", help="Add the judge's reason.")] = False,
    config: OnlyGivenConfig = None,
    sets: Sets = None,
    as_json: AsJson = False,
) -> None:
    """Judge pairs of claim and evidence. Writes a JSON line for each: {supported, score}."""
    import asyncio

    from evals.judges import load_judge
    from evals.judges.cards import card_status
    from evals.judges.pairs import Pair, judge_pairs
    from research_system.errors import InputError
    from research_system.files import read_jsonl

    settings = _judge_config(config, sets, judge)
    pairs = [pair for _, pair in read_jsonl(file, Pair)]
    if not pairs:
        raise InputError(f"{file}: the file has no rows.")
    loaded = load_judge(settings)
    status = card_status(settings, loaded)
    judgments: list[Judgment] = []
    progress = JudgingProgress()

    def row(judgment: "Judgment") -> dict[str, object]:
        reason = {"reason": judgment.reason} if reasons else {}
        return {"supported": judgment.supported, "score": judgment.score, **reason}

    async def work() -> None:
        async for chunk in judge_pairs(loaded, task.value, pairs):
            judgments.extend(chunk)
            for judgment in () if as_json else chunk:
                show_json(row(judgment))
            progress(file.name, len(judgments), len(pairs))

    asyncio.run(work())
    if as_json:
        show_json([row(judgment) for judgment in judgments])
    failed = [judgment.reason for judgment in judgments if judgment.supported is None]
    tell(
        f"{sum(judgment.supported is True for judgment in judgments):,} of {len(pairs):,}"
        f" supported, {len(failed):,} unjudged. The judge {loaded.name} cost"
        f" {sum(judgment.usd for judgment in judgments):.4f} USD."
    )
    if failed:
        tell(f"The first unjudged row: {failed[0].rstrip('.')}.")
    for flag in () if task.value in status.valid_tasks else status.flags:
        tell(flag)


def calibrate(
    sources: Annotated[
        list[str] | None,
        Argument(
            metavar="[LABELS]...",
            help="factcheck_gpt, summhay, wice, evouna, or your own table with claim, evidence"
            " and label.  [default: the public sets]",
        ),
    ] = None,
    task: Annotated[TaskName | None, Option(help=_TASKS)] = None,
    judge: JudgeName = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="[default: calibrations/JUDGE-DATE-TIME]")
    ] = None,
    fit: Annotated[bool, Option(help="Fit thresholds on half of the claims.")] = True,
    labelled_by: Annotated[str, Option(metavar="WHO", help="Who labelled your file.")] = "unknown",
    human: Annotated[bool, Option("--human", help="People made your file's labels.")] = False,
    limit: Annotated[
        int | None, Option(min=2, metavar="N", help="Judge at most N items of each split.")
    ] = None,
    config: OnlyGivenConfig = None,
    sets: Sets = None,
    as_json: AsJson = False,
) -> None:
    """Measure a judge against labels, fit its thresholds and write its card."""
    import asyncio
    import re
    import shlex

    from evals.judges.cards import status_of
    from evals.labels import calibration
    from evals.labels.calibration.output import CARD, FILES, describe_result, write_calibration
    from research_system.errors import InputError

    settings = _judge_config(config, sets, judge)
    labels = _labels(sources, task, labelled_by, human)
    name = re.sub(r"[^\w.]+", "-", settings.name) + time.strftime("-%Y%m%d-%H%M%S")
    folder = out or Path("calibrations", name)
    if taken := [folder / file for file in FILES if (folder / file).exists()]:
        raise InputError(f"{taken[0]} exists; choose another folder with --out.")
    if out:
        out.mkdir(parents=True, exist_ok=True)
    work = calibration.calibrate(settings, labels, fit=fit, limit=limit, progress=JudgingProgress())
    done = asyncio.run(work)
    write_calibration(done, folder)
    status = status_of(done.card)
    if as_json:
        card = done.card.model_dump(mode="json")
        verdict = status.model_dump(include={"valid", "flags"})
        show_json({**card, **verdict, "usd": done.usd, "folder": str(folder)})
    else:
        for result in done.results:
            show("\n".join(describe_result(result)) + "\n")
        show("\n".join(status.flags) or "The card is valid.")
    use = shlex.join(["--judge", settings.name, "--set", f"judge.card={folder / CARD}"])
    tell(f"The judge cost {done.usd:.4f} USD. Wrote {', '.join(FILES)} in {folder}.")
    tell(f"To judge with this card and its thresholds, add: {use}")


def _judge_config(config: Path | None, sets: list[str] | None, name: str | None) -> "JudgeConfig":
    """A file of settings may serve other commands too, but a `--set` here must be the judge's."""
    from evals.judges import judge_config
    from evals.judges.choice import choose_judge
    from evals.runs.preparation import given_settings
    from research_system.errors import InputError

    settings = given_settings(config, sets, judge=name)
    for where, key, _ in settings:
        if where.startswith("--set") and key[0] != "judge":
            raise InputError(f'{where}: only settings that begin with "judge." apply here.')
    return choose_judge(judge_config(settings), []).config


def _labels(
    sources: list[str] | None, task: TaskName | None, labelled_by: str, human: bool
) -> "list[LabelledSet]":
    from evals.labels.calibration import public_labels, read_labels
    from evals.labels.calibration.public import SETS
    from research_system.errors import InputError

    suited = [name for name, (_, kind, _) in SETS.items() if task in (None, kind)]
    labels = []
    for source in dict.fromkeys(sources or suited):
        if source in suited:
            labels.append(public_labels(source))
        elif source in SETS:
            raise InputError(f"{source} has labels for {SETS[source][1]}; leave out --task.")
        elif not Path(source).exists():
            raise InputError(f"{source}: no such file. The public sets are {', '.join(SETS)}.")
        elif task is None:
            raise InputError(f"{source}: add --task support or --task coverage.")
        else:
            path = Path(source)
            labels.append(read_labels(path, task.value, labelled_by=labelled_by, human=human))
    return labels
