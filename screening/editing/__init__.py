"""Correcting the fields of a record, and typing in a record."""
