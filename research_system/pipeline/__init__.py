"""The pipeline, one file a step. `run.py` puts the steps in order."""
