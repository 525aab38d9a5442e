"""Builds the contexts of templates/experiments/reports/ from a study's summary.

The site's pages and the standalone reports include the same templates. The `citesift benchmark`
commands render them too, so this package uses no model and no Django setting.
"""
