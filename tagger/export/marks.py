"""How exports make themselves known, so that scans pass them by."""

IGNORE_MARKER = ".tagger-ignore"
"""A file that keeps its folder out of scans. See `manifest.skipped_names` for an export's own."""

DRAWING_MARK = b"Drawn by tagger"
"""Within the first kilobyte of each drawing."""
