"""The backends from which a job gets its predictions."""
