"""Reducing a subject's post vectors to one feature vector."""
