"""User accounts, passwords, API tokens and idempotency keys. Independent of reviews."""
