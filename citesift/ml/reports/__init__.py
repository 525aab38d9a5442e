"""Result types and library versions that all studies share."""
