"""Subclasses of waitress that bound the threads, connections and disk space that a client uses."""
