"""The multi-class oversampling study of Glazkova (2020), as in docs/methods.md.

`dataset` splits the texts, `settings` plans a run and `study` runs its units; `summary` aggregates
their results, and `downloads` turns that summary into CSV tables. Only `study`, `summary` and
their imports load the numerical libraries.
"""
