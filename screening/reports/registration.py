"""Registers the Report tab and the audit trail's download."""

from screening.exports.registry import register_export_type
from screening.registries.pages import Tab, register_tab
from screening.reports.downloads import AUDIT_TRAIL

register_tab(Tab(90, "Report", "screening:report"))
register_export_type(AUDIT_TRAIL)
