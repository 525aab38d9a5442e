"""Finds, merges and separates duplicate citations."""
