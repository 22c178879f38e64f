"""Terminal output: tables, messages and progress."""
