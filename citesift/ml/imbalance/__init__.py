"""The class-imbalance study of Lanera et al. (Systematic Reviews, 2019), as in docs/methods.md.

`settings` plans a run, `study` runs its units, `summary` aggregates their results and `downloads`
turns that summary into CSV tables. `settings`, `conclusion` and `downloads` import no numerical
library.
"""
