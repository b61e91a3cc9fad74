"""Faces that users have named in other apps, and whose they are."""
