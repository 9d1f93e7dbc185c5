"""The ways in which the solver can have a task done. `evals.runner.cluster` adds Dask."""
