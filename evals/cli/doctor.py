"""`research doctor`."""

from typing import Annotated

from typer import Exit, Option

from evals.cli.options import AsJson, ConfigFile, JudgeName, ModelName, Sets
from evals.terminal import show, show_json


def doctor(
    model: ModelName = None,
    judge: JudgeName = None,
    max_usd: Annotated[
        float, Option(metavar="USD", min=0, max=1, help="The most that all checks may cost.")
    ] = 0.05,
    config: ConfigFile = None,
    sets: Sets = None,
    as_json: AsJson = False,
) -> None:
    """Try your models, search and judge before a run, for a few cents.

    It checks each price and key, structured output and tool calls, and says how to fix what fails.
    Exits 1 if a check fails.
    """
    import asyncio
    from dataclasses import asdict

    from evals.judges import judge_config
    from evals.runner.doctor import Checkup, Doctor
    from evals.runs.preparation import given_settings, pipeline_config
    from evals.runs.project import config_for

    settings = given_settings(config_for(config), sets, model=model, judge=judge)
    chosen, judging = pipeline_config(settings), judge_config(settings)
    found: list[Checkup] = []

    async def examine() -> float:
        own = Doctor(chosen, judging, max_usd)
        async for one in own.checkups():
            found.append(one)
            if not as_json:
                show(f"{one.outcome:<8}{one.subject}, {one.check}: {one.detail}")
        return own.ledger.spent.usd

    usd = asyncio.run(examine())
    if as_json:
        show_json({"format_version": 1, "checks": list(map(asdict, found)), "usd": usd})
    else:
        show(f"\nThe checks cost {usd:.4f} USD.")
    raise Exit(int(any(one.outcome == "failed" for one in found)))
