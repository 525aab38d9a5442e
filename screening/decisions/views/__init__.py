"""The screening and conflict pages."""
