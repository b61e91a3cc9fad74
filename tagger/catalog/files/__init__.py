"""The paths that scans have found, with their folders and metadata."""
