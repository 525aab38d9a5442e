"""Applies the stopping rule to a review."""
