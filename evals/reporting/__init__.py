"""Comparing runs, and showing that as a page, as Markdown, as JSON and in a terminal."""
