"""Reading gold labels and score files."""
