"""The site: settings, URLs, command line and workers."""

__version__ = "0.1.0"
