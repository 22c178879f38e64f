"""Fitting, calibrating and cross-validating estimators."""
