"""The starter model, trained on subjects simulated from a model-written, model-labelled corpus."""
