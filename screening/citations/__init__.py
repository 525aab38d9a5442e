"""Lists, shows and exports the citations of a review."""
