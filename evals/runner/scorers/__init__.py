"""Inspect scorers. The keys of their values are the columns of `scores.csv`."""
