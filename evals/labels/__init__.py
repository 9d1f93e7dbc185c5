"""Labels on a random sample of a run's claims or facts, to correct its judge."""
