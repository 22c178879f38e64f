"""SpanEmo (Alhuzali and Ananiadou, EACL 2021): multi-label emotion classification."""
