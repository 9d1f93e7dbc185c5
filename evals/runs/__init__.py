"""Run folders: making, resuming and reading them."""
