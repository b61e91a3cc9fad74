"""Trained weights and the action vocabulary."""
