"""The jobs that read, compare and apply imports."""
