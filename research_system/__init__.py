"""A deep-research pipeline: triage, one agent or a team, then a verified, cited report."""

from research_system.config import Config
from research_system.errors import FatalError, InputError
from research_system.pipeline.run import research
from research_system.report import Report
from research_system.settings import load_config

__all__ = ["Config", "FatalError", "InputError", "Report", "load_config", "research"]
