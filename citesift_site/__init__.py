"""The Django project: settings, URLs, the API, the command line and backups."""
