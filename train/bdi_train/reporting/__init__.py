"""Training reports: the model card, validation results, tables and figures."""
