"""Real, public data sets, which are kept beside the repository and never in it."""

import os
from pathlib import Path

import pytest

SHARED = Path(os.environ.get("CITESIFT_SHARED", Path(__file__).parents[2] / "shared"))
DATA = SHARED / "data"

needs_data = pytest.mark.skipif(not DATA.is_dir(), reason=f"the real data sets are not in {DATA}")
