"""`builtin/extractive`: a model made of rules, which needs no key and no download."""

from research_system.models.extractive.model import ExtractiveModel

__all__ = ["ExtractiveModel"]
