"""The links and panels that features add to pages which they do not own."""

from bisect import insort
from dataclasses import dataclass


@dataclass(frozen=True)
class Tab:
    position: int  # tabs are shown in ascending order
    label: str
    url_name: str  # takes the review's id, and then `url_arguments`
    minimum_role: str = "viewer"
    url_arguments: tuple[str, ...] = ()
    other_path: str = ""  # a further part of a URL path on which the tab is the current one


TABS: list[Tab] = []
IMPORT_PANEL_TEMPLATES: list[str] = []  # shown to owners on the Imports page


def register_tab(tab: Tab) -> None:
    insort(TABS, tab, key=lambda tab: tab.position)


def register_import_panel(template: str) -> None:
    IMPORT_PANEL_TEMPLATES.append(template)
