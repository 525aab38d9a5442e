"""Imports uploaded files, and manages the life cycle of every kind of import."""
