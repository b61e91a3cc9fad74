"""Keeps the sidecars on disk in step with the catalog."""
