"""Merges our keywords into a sidecar's bytes. Touches no file."""
