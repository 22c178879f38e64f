"""Estimating answers, a total and its uncertainty from a subject's features."""
