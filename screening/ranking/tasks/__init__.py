"""The jobs that compute rankings."""
