"""The directory that contains templates/ and static/.

The `citesift benchmark` commands need it, and must not load the settings, which create a data
directory.
"""

from pathlib import Path

PACKAGE_DIR = Path(__file__).parent
# A wheel carries templates/ and static/ inside the package; a checkout has them beside it.
ASSETS_DIR = PACKAGE_DIR if (PACKAGE_DIR / "templates").is_dir() else PACKAGE_DIR.parent
