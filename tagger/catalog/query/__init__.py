"""Finding files: what is asked, then its SQL, then the order of matches and their records."""
