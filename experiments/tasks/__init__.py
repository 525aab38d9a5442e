"""Job functions. Only workers import these."""
