"""A page of a corpus."""

from functools import cached_property
from typing import Annotated

from pydantic import (
    AliasChoices,
    AliasGenerator,
    BaseModel,
    ConfigDict,
    StringConstraints,
    field_validator,
)

from research_system.files import digest

# A row that began in a spreadsheet has "URL" and "Title".
_CASES = AliasGenerator(validation_alias=lambda key: AliasChoices(key, key.title(), key.upper()))


class Page(BaseModel):
    """One row of `corpus.jsonl`. Other keys, such as a crawler's, are ignored."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, alias_generator=_CASES)

    url: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    title: str = ""
    text: str
    date: str = ""
    collection: str = ""
    """What `sources` can name it by. In a folder of documents, the subfolder."""

    @field_validator("title", "date", "collection", mode="before")
    @classmethod
    def _null_is_empty(cls, value: object) -> object:
        return "" if value is None else value

    @cached_property
    def hash(self) -> str:
        return digest(self.text)
