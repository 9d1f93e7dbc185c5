"""Turning pydantic types into schemas for a model, and its replies back into them."""

import json
import re
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from research_system.errors import describe
from research_system.models.protocol import InvalidOutput, Schema
from research_system.text import one_line

Output = TypeVar("Output", bound=BaseModel)

END_OF_THINKING = "</think>"
_FENCE = re.compile(r"\A```(?:json)?|```\Z", re.IGNORECASE)


@cache
def schema_of(output: type[BaseModel], name: str) -> Schema:
    """The plain subset of JSON schema that every provider takes. Parsing enforces the rest."""
    schema = output.model_json_schema()
    return Schema(name, one_line(output.__doc__ or ""), _plain(schema, schema.get("$defs", {})))


def _plain(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    plain: dict[str, Any] = {key: schema[key] for key in ("type", "enum") if key in schema}
    if "const" in schema:
        plain["enum"] = [schema["const"]]
    if "items" in schema:
        plain["items"] = _plain(schema["items"], definitions)
    if "properties" in schema:
        fields = {name: _plain(field, definitions) for name, field in schema["properties"].items()}
        plain |= {"properties": fields, "required": list(fields), "additionalProperties": False}
    return plain


def answer_in(text: str) -> str:
    """What follows the model's thinking, without a code fence.

    Some chat templates leave the opening `<think>` out, and an answer may quote the closing one.
    """
    parts = text.split(END_OF_THINKING)
    for start in range(len(parts)):
        text = _FENCE.sub("", END_OF_THINKING.join(parts[start:]).strip()).strip()
        if _decoded(text) is not text:
            break
    return text


def thinking_in(text: str, truncated: bool) -> str:
    """The thinking that a server left in a reply's text. One that is cut off may be all that."""
    if text.lstrip().startswith(("{", "[", "```")):
        return ""
    thinking, end, _ = text.rpartition(END_OF_THINKING)
    return thinking if end else text if truncated else ""


def parse(text: str, output: type[Output]) -> Output:
    """Read the JSON object in a reply, with or without thinking or a remark around it."""
    with suppress(ValidationError):
        return output.model_validate_json(text)
    text = answer_in(text)
    if (said := _decoded(text)) is text:
        said = _decoded(text := text[max(text.find("{"), 0) : text.rfind("}") + 1])
    if said is not text:
        text = json.dumps(_reshaped(said, schema_of(output, "").json_schema))
    try:
        return output.model_validate_json(text)
    except ValidationError as error:
        raise InvalidOutput(describe(error)) from error


def _decoded(text: str) -> Any:
    """The JSON value that a text is, or else the text itself."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _reshaped(value: Any, schema: dict[str, Any]) -> Any:
    """Mend the slips of form that leave no doubt about what was meant.

    They are null for "none", JSON inside a string, one entry for a list, and a number for text.
    """
    kind = schema.get("type")
    if kind in ("array", "object") and isinstance(value, str):
        inner = _decoded(value)
        value = inner if isinstance(inner, list | dict | None) else value
    if kind == "array":
        entries = value if isinstance(value, list) else [] if value == "" else [value]
        return [_reshaped(entry, schema["items"]) for entry in entries if entry is not None]
    if kind == "object" and isinstance(value, dict):
        fields = schema["properties"]
        return {
            name: _reshaped(given, fields.get(name, {}))
            for name, given in value.items()
            if given is not None or fields.get(name, {}).get("type") == "array"
        }
    return str(value) if kind == "string" and type(value) in (int, float) else value


def parse_start(text: str, output: type[Output]) -> Output | None:
    """A reply that was cut off in a list, without the entry that it was writing."""
    text = answer_in(text)
    try:
        said = from_json(text[max(text.find("{"), 0) :], allow_partial=True)
        *_, (name, entries) = said.items()
        return output.model_validate(said | {name: entries[:-1]})
    except (ValueError, AttributeError, TypeError, KeyError):
        return None
