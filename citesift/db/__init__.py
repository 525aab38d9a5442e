"""Database operations that the ORM lacks. Nothing here refers to a review."""
