"""The paper's multi-task model: one fine-tuned encoder with a linear head for each item."""
