"""The `nli` judge: the lexical rules as vetoes, and two local models for meaning."""
