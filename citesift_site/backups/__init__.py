"""A whole site in one file, which either database can restore. See docs/backups.md."""
