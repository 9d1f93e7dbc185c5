"""The harness: suites, scorers, statistics and reports."""
