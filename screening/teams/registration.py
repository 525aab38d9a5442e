"""Registers the team tables and the Team tab."""

from screening.models import Invitation, Membership
from screening.registries.pages import Tab, register_tab
from screening.registries.tables import register_table

register_table(Membership)
register_table(Invitation)
register_tab(Tab(80, "Team", "screening:team"))
