"""Turning pydantic types into schemas for a model, and its replies back into them."""

from functools import cache
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from research_system.errors import describe
from research_system.models.protocol import InvalidOutput, Schema
from research_system.text import one_line

Output = TypeVar("Output", bound=BaseModel)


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


def parse(text: str, output: type[Output]) -> Output:
    """Read the JSON object in a reply, with or without a code fence or a remark around it."""
    try:
        return output.model_validate_json(text[max(text.find("{"), 0) : text.rfind("}") + 1])
    except ValidationError as error:
        raise InvalidOutput(describe(error)) from error


def parse_start(text: str, output: type[Output]) -> Output | None:
    """A reply that was cut off in a list, without the entry that it was writing."""
    try:
        said = from_json(text[max(text.find("{"), 0) :], allow_partial=True)
        *_, (name, entries) = said.items()
        return output.model_validate(said | {name: entries[:-1]})
    except (ValueError, AttributeError, TypeError, KeyError):
        return None
