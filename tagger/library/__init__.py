"""Keeping the catalog in step with folders."""
