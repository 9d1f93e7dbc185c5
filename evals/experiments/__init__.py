"""Named arms on the same questions, compared; see docs/experiments.md."""
