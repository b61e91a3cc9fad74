"""A version for each network's features. Change one with anything that changes what it gives."""

EMBEDDING_VERSION = "1"
"""SigLIP's embeddings of pictures and people. Searches and taught actions rest on these alone.
It stays as long as old and new embeddings can be compared."""
DETECTOR_VERSION = "5"
"""Which people and objects are found."""
CROP_VERSION = "2"
"""Body parts, and DINOv2's features of a person's crop."""

VISION_VERSION = f"siglip{EMBEDDING_VERSION}-detector{DETECTOR_VERSION}-crop{CROP_VERSION}"
"""Stored scenes of another version are made again. Users' trained models go on reading the new
scenes, so a feature whose meaning changes needs a migration in `tagger.actions`."""
