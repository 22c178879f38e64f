"""Schemas, errors, limits, preprocessing and file utilities that every other package uses."""
