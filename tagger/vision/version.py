"""Names the networks, their inputs and the features that come out."""

VISION_VERSION = "2"
"""Change it with anything that changes a `Scene`: stored scenes of another version are redone.

Users' trained models go on reading the new scenes, so each feature must keep its place and meaning.
"""
