"""Scores that need a model."""
