"""The `nli` judge: two local models for meaning, and rules for exact values."""
