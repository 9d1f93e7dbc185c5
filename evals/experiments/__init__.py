"""Named arms on the same questions, compared; see docs/reference/experiments.md."""
