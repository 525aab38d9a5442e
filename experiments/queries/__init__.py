"""Read-only functions. Each query returns only what its user may see."""
