"""Download a model once, and convert it to ONNX once."""

import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import filelock
import huggingface_hub

from evals.judges.config import LARGE_NLI_MODEL, NLI_MODEL, RANKER_MODEL
from research_system.errors import InputError
from research_system.text import one_line

GRAPH, TOKENIZER = "model.onnx", "tokenizer.json"

_SMALL_FILES = ["*.json", "*.model", "*.txt"]
_SIZES = {RANKER_MODEL: "90 MB", NLI_MODEL: "380 MB", LARGE_NLI_MODEL: "880 MB"}
_HOW = "Give the name of a Hugging Face model, or a folder that holds one."


def model_folder(name: str, setting: str) -> Path:
    """The folder of a model's files. Raises `InputError` where they cannot be had."""
    if folder := _on_disk(name):
        return folder
    size = f" ({_SIZES[name]})" if name in _SIZES else ""
    print(f"The judge nli needs {name}{size}. It is downloaded once.", file=sys.stderr)
    try:
        for weights in ("model*.safetensors", "pytorch_model*.bin"):
            wanted = [*_SMALL_FILES, weights]
            found = huggingface_hub.snapshot_download(
                name, allow_patterns=wanted, ignore_patterns="*/*"
            )
            if weight_files(Path(found)):
                return Path(found)
    except Exception as error:  # Its errors share no base class with those of its HTTP client.
        raise InputError(
            f"{setting} is {name}, which could not be loaded: {one_line(str(error)):.200} {_HOW}"
        ) from error
    raise InputError(f"{setting} is {name}, which has no weights. {_HOW}")


def weight_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("model*.safetensors")) or sorted(folder.glob("pytorch_model*.bin"))


def converted(source: Path, version: str, what: str) -> Path:
    """The folder with a model's graph and tokenizer. It lies in Hugging Face's cache."""
    home = huggingface_hub.cached_assets_path("research-system", "onnx", "1")
    with filelock.FileLock(home / f"{version}.lock"):
        if not (home / version).is_dir():
            print(f"{what}, and is converted to ONNX once, in {home}.", file=sys.stderr)
            with tempfile.TemporaryDirectory(dir=home) as scratch:
                _export(source, Path(scratch), what).rename(home / version)
    return Path(home / version)


def _on_disk(name: str) -> Path | None:
    config: object = Path(name, "config.json")
    if not Path(name).is_dir():
        try:
            config = huggingface_hub.try_to_load_from_cache(name, "config.json")
        except ValueError:  # No name of a model, as the download will say.
            return None
    folder = Path(config).parent if isinstance(config, str | Path) else None
    return folder if folder and (folder / "config.json").exists() and weight_files(folder) else None


def _export(source: Path, scratch: Path, what: str) -> Path:
    import onnxruntime
    import torch
    import transformers

    transformers.logging.disable_progress_bar()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(source)
        model, report = transformers.AutoModelForSequenceClassification.from_pretrained(
            source, dtype=torch.float32, output_loading_info=True, attn_implementation="eager"
        )
    except (OSError, ValueError) as error:
        raise InputError(
            f"{what}, which could not be loaded: {one_line(str(error)):.200} {_HOW}"
        ) from error
    if report["missing_keys"]:
        # The library would fill the gap with random numbers.
        raise InputError(f"{what}, which was not trained to score pairs of texts.")
    example = tokenizer("Tea is a drink.", "Tea is hot.", return_tensors="pt")
    names = [name for name in ("input_ids", "token_type_ids") if name in example]

    class Logits(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, *inputs: Any) -> Any:
            return self.model(**dict(zip(names, inputs, strict=True))).logits

    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            Logits().eval(),
            tuple(example[name] for name in names),
            str(scratch / GRAPH),
            input_names=names,
            dynamic_axes={name: {1: "tokens"} for name in names},
            opset_version=17,
            dynamo=False,
        )
    folder = scratch / "converted"
    folder.mkdir()
    # Folding constants saves the work on DeBERTa's table of positions, half that of a short pair.
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(folder / GRAPH)
    onnxruntime.InferenceSession(scratch / GRAPH, options, providers=["CPUExecutionProvider"])
    tokenizer.backend_tokenizer.save(str(folder / TOKENIZER))
    return folder
