"""Parses XMP, embedded or in a sidecar."""
