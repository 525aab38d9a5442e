"""The simulation benchmark: replays of screening, scored against a random order.

`settings` plans a run, `study` runs its units and `scoring` scores any screening order. `summary`
aggregates the results, and `downloads` turns that summary into CSV tables.
"""
