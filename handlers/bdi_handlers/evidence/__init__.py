"""Finding the sentences that state or deny each item's symptom."""
