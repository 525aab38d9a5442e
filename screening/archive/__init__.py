"""Exports and restores a whole review as one file. docs/archive.md describes the format."""
