"""Spreading the tasks of runs over a Dask cluster.

The client keeps the folder, the journal and Inspect. Workers run the pipeline and the judge. They
write nothing of the run and start no Inspect evaluation, of which a process can hold only one.
"""
