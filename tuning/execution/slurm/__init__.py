"""Runs a study's Dask workers as SLURM jobs.

queue    SLURM's commands, and the cancelling of a study's jobs however it ends
jobs     keeps a number of jobs alive, and says why if they do not start
cluster  the Dask scheduler, and the script of a job, both from dask-jobqueue
"""
