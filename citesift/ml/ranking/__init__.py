"""The active-learning ranker of the site, `citesift rank` and `citesift simulate`."""
