"""Turning a user's Markdown, text, HTML and PDF files into pages."""
