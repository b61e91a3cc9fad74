"""From scores, verdicts and taught actions to tags."""
