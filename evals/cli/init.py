"""`research init`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument

from evals.cli.options import AsJson
from evals.terminal import show, show_json

_STEPS = {
    "Check the questions against the documents": "data check {suite}",
    "Run the system as it is": "run --suite {suite} --repeats 1 --out {run}",
    "Keep that run as the baseline": "gate --baseline {baseline} --candidate {run} --accept",
    "Ask whether a change may ship, here three search results in place of five": (
        "gate --baseline {baseline} --set tools.hits=3"
    ),
}
_PATHS = {
    "suite": "",
    "run": "runs/main",
    "baseline": "baseline",
}


def init(
    folder: Annotated[Path, Argument(metavar="[DIR]", help="Made if it is not there.")] = Path(),
    as_json: AsJson = False,
) -> None:
    """Lay out an example suite, settings, a gate policy and a CI workflow.

    Nothing is overwritten. A folder that has your own questions or documents gets no example.
    """
    from evals.gate import workflow
    from evals.runs.git import root_of
    from evals.suites.catalog import BUNDLED
    from evals.suites.folder import find_pages
    from evals.suites.public import PUBLIC_SETS
    from evals.suites.starter import lay_out

    folder = folder.expanduser()
    extras = {".gitignore": "/runs/\n", workflow.PATH: workflow.workflow(folder)}
    files = dict(lay_out(folder, extras))
    written = [name for name in files if files[name]]
    kept = [name for name in files if not files[name]]
    # Such a name would be taken for a bundled suite or for a flag.
    is_taken = str(folder) in {*BUNDLED, *PUBLIC_SETS} or str(folder).startswith("-")
    start = "./" * is_taken
    paths = {key: shlex.quote(f"{start}{folder / name}") for key, name in _PATHS.items()}
    commands = [f"research {step.format_map(paths)}" for step in _STEPS.values()]
    if as_json:
        show_json({"folder": str(folder), "written": written, "kept": kept, "commands": commands})
        return
    for verb, names in (("Wrote", written), ("Kept", kept)):
        if names:
            show(f"{verb} in {folder.resolve()}: {', '.join(names)}")
    if "questions.csv" in written:
        show("The questions and documents are an invented example.")
        show(f"To replace them with your own: research draft DOCUMENTS --out {paths['suite']}")
    elif not any(name.lower().startswith("questions.") for name in kept):
        show("Add questions.csv or questions.xlsx, with the columns id, question and facts. Or:")
        documents = shlex.quote(str(find_pages(folder) or "DOCUMENTS"))
        show(f"research draft {documents} --out {paths['suite']}")
    elif not any(name.lower().startswith(("documents", "corpus")) for name in kept):
        show("Add a folder named documents, with the pages that answer the questions.")
    if workflow.PATH in written and (root := root_of(folder)) not in (None, folder.resolve()):
        show(f"GitHub looks for workflows only at the top, so move .github to {root}.")
    if workflow.PATH in written and not workflow.source_url():
        show(f"For CI, set the repository variable {workflow.VARIABLE} to this package's Git URL.")
    for purpose, command in zip(_STEPS, commands, strict=True):
        show(f"\n# {purpose}\n{command}")
