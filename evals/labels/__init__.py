"""Labels on a random sample of a run's claims, which correct its judge. See docs/labels.md."""
