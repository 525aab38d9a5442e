"""Stopping rules, which decide whether screening has reached its target recall."""
