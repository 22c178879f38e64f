"""Scoring on Ray.

`backend` runs in the job's process, and starts `driver` in a subprocess. There, `dispatch` submits
batches to a `pool` of `worker` actors, which `planning` sizes.
"""
