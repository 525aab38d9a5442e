"""Renders a report as one HTML file, which needs no network."""

from importlib.resources import files
from pathlib import Path

from django.template import Context, Engine

from citesift.ml.reports.results import Json


def render_standalone(template_name: str, context: Json, assets_directory: Path) -> str:
    """Render `template_name` with the stylesheets, plotly.js and study.js embedded.

    `assets_directory` contains templates/ and static/. Django's settings are not loaded, so the
    templates cannot use tags or filters that read them, such as `url`, `static` or `floatformat`.
    """
    static_directory = assets_directory / "static" / "study"
    stylesheets = [static_directory / "study.css", static_directory / "report.css"]
    scripts = [files("plotly") / "package_data" / "plotly.min.js", static_directory / "study.js"]
    assets = {
        "stylesheets": [path.read_text("utf-8") for path in stylesheets],
        "scripts": [path.read_text("utf-8") for path in scripts],
    }
    template = Engine(dirs=[str(assets_directory / "templates")]).get_template(template_name)
    return template.render(Context(context | assets, use_l10n=False, use_tz=False))
