"""Moves a review in from another tool: its votes by name, its stages, reasons, notes and tags."""
