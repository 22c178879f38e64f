"""Resumable batch jobs. The entry points are in `scoring` and `embedding`."""
