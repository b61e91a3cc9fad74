"""The local page of `tagger browse`."""
