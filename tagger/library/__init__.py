"""Keeping the catalog equal to what is on disk: walking, workers, scan and watch."""
