"""How exports make themselves known, so that scans pass them by."""

IGNORE_MARKER = ".tagger-ignore"
"""A file in each exported folder."""

DRAWING_MARK = b"Drawn by tagger"
"""Within the first kilobyte of each drawing."""
