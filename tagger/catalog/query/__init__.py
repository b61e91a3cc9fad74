"""Finding files: filters, their SQL, the order of matches and their records."""
