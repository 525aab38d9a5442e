"""Registers the stored rankings."""

from screening.models import Ranking
from screening.registries.tables import register_table

register_table(Ranking)
