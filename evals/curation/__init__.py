"""Checking suites, and making them from live runs and production traffic."""
