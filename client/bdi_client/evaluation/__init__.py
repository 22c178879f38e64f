"""Metrics, baselines and the comparison of a run with gold labels."""
