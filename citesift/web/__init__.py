"""View, form and download helpers. Nothing here refers to a review."""
