"""Registers the Citations tab and its downloads."""

from screening.citations.downloads import RANKED_LIST, RIS_BY_DECISION
from screening.exports.registry import register_export_type
from screening.registries.pages import Tab, register_tab

register_tab(Tab(70, "Citations", "screening:citations"))
register_export_type(RANKED_LIST)
register_export_type(RIS_BY_DECISION)
