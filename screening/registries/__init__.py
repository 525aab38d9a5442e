"""What a feature package declares, so that shared code needs no import from it."""
