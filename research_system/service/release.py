"""A version of the pipeline, and what one task may use of it."""

import json
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

from research_system.config import EMBEDDED_MODEL, Config
from research_system.errors import InputError
from research_system.files import digest
from research_system.pipeline.run import load_resources
from research_system.pipeline.task import Resources
from research_system.prompts import Prompts
from research_system.service.refusal import Refusal
from research_system.tools.corpus import Corpus
from research_system.tools.page import Page
from research_system.tools.sources import allows, covers
from research_system.tools.web import check_web

Effort = Literal["low", "medium", "high"]

_SCALE: dict[Effort, float] = {"low": 0.5, "medium": 1.0, "high": 2.0}
_NAMES_OFFERED = 500
_EMBEDDED = (
    f"This server runs {EMBEDDED_MODEL}, a set of rules that copies sentences. It is no language"
    " model, and its costs are nominal."
)
_GENERATED = "Its documents are generated: their names and figures are made up."
_SCALED = {"single": ("max_steps",), "workers": ("max_steps", "max_workers")}


class Release:
    """Settings and prompts. A task runs on those that accepted it, whichever server takes it."""

    def __init__(self, config: Config, prompts: Prompts | None = None) -> None:
        """Raises `InputError` as `research` would."""
        self.config = config
        resources = load_resources(config)
        self.resources = replace(
            resources,
            prompts=prompts or resources.prompts,
            corpus=resources.corpus if config.live else resources.corpus.within(config.sources),
        )

    @cached_property
    def record(self) -> dict[str, Any]:
        prompts = self.resources.prompts
        config = self.config.model_dump(mode="json") | {"prompts": None}
        texts = {name: prompts[name] for name in prompts.hashes}
        # Where the pages lie is no part of it, so that servers may keep them in different places.
        content = json.dumps([config | {"corpus": None}, texts], sort_keys=True)
        return {"release_id": digest(content), "config": config, "prompts": texts}

    def cap_usd(self, effort: Effort, asked: float | None) -> float:
        budget = self.config.budget
        if asked is None:
            return min(budget.max_usd * _SCALE[effort], budget.ceiling_usd)
        if asked > budget.ceiling_usd:
            raise Refusal(422, f"max_usd may be up to {budget.ceiling_usd:g}.")
        return asked

    def for_task(
        self, effort: Effort, cap_usd: float, sources: Sequence[str], allowed: Sequence[str]
    ) -> tuple[Config, Resources]:
        """Its config and resources. It may read what the request, key and config all allow."""
        config, resources = self.config, self.resources
        changes: dict[str, object] = {
            "budget": config.budget.model_copy(update={"max_usd": cap_usd})
        }
        for name, fields in _SCALED.items():
            section = getattr(config, name)
            scaled = {f: math.ceil(getattr(section, f) * _SCALE[effort]) for f in fields}
            changes[name] = section.model_copy(update=scaled)
        if config.live:
            changes["sources"] = self._sites(sources, allowed)
            return config.model_copy(update=changes), resources
        corpus = self._pages(allowed)
        try:
            corpus.within(sources)
        except InputError as error:
            # The same for a source that is hidden as for one that does not exist.
            raise Refusal(403 if allowed else 422, str(error)) from None
        changes["sources"] = tuple(sources)
        return config.model_copy(update=changes), replace(resources, corpus=corpus)

    def with_files(
        self, config: Config, resources: Resources, pages: Sequence[Page]
    ) -> tuple[Config, Resources]:
        """As for `research ask`, files are not searched beside the generated corpus."""
        if not pages:
            return config, resources
        if config.live or config.corpus:
            return config, replace(resources, corpus=resources.corpus.with_pages(pages))
        alone = replace(resources, corpus=Corpus([]).with_pages(pages))
        return config.model_copy(update={"sources": ()}), alone

    def placed(self, page: Page) -> Page:
        """An attached page, at an address that no page of the corpus has."""
        url = page.url
        while url in self.resources.corpus.pages:
            url = f"attached/{url}"
        return page.model_copy(update={"url": url})

    def source_names(self, allowed: Sequence[str]) -> list[str]:
        if self.config.live:
            return list(self._sites((), allowed))
        return self._pages(allowed).source_names()[:_NAMES_OFFERED]

    @property
    def notes(self) -> list[str]:
        is_embedded = any(endpoint.embedded for endpoint in self.resources.endpoints.values())
        return [_EMBEDDED] * is_embedded + [_GENERATED] * self.resources.corpus.generated

    def holds(self, source: str) -> bool:
        """Whether a task could find anything there."""
        if source not in self._held:
            pages = self.resources.corpus.pages.items()
            self._held[source] = any(allows([source], url, p.collection) for url, p in pages)
        return self._held[source]

    @cached_property
    def _held(self) -> dict[str, bool]:
        return {}

    def _pages(self, allowed: Sequence[str]) -> Corpus:
        held = list(filter(self.holds, allowed))
        if allowed and not held:
            raise Refusal(403, "This key allows none of the sources that the server searches.")
        return self.resources.corpus.within(held)

    def _sites(self, sources: Sequence[str], allowed: Sequence[str]) -> tuple[str, ...]:
        served = self.config.sources
        try:
            check_web(self.config.model_copy(update={"sources": sources}), keyless=True)
        except InputError as error:
            raise Refusal(422, str(error)) from None
        wanted = sources or (*allowed, *served)
        names = tuple(dict.fromkeys(n for n in wanted if covers(allowed, n) and covers(served, n)))
        if refused := [name for name in sources if name not in names]:
            raise Refusal(403, f'sources: this key may not search "{refused[0]}".')
        if wanted and not names:
            raise Refusal(403, "This key allows none of the sources that the server searches.")
        return names
