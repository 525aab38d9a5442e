"""Reads the votes, reasons, notes and tags that other screening tools write into their exports."""
