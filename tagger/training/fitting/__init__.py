"""Fitting the default kind of model to labelled scenes."""
