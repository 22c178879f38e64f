"""Self-contained HTML pages, with no scripts or external resources. All text is escaped."""
