"""Registers the Overview and Settings tabs."""

from screening.models import (
    Role,
)
from screening.registries.pages import Tab, register_tab

register_tab(Tab(10, "Overview", "screening:overview"))
register_tab(Tab(100, "Settings", "screening:settings", Role.OWNER))
