"""Runs tasks as the samples of an Inspect evaluation, and writes their run folder.

`execution.py` is the way in. docs/architecture.md follows one task through the package.
"""
