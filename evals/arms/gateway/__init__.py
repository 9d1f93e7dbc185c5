"""Sends an agent's model calls through the ledger and the recording.

A call reaches the task's `Meter` in one of two ways: over HTTP (`server`), or from a client in this
process (`intercept`). The meter answers it from a recording, refuses it, or lets it be sent.
"""
