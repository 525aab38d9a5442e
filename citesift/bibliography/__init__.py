"""The bibliographic record, file formats, duplicate detection and exports. Uses no Django."""
