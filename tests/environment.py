"""Evaluates the site's settings under other environment variables."""

import os
import runpy
from unittest.mock import patch

import citesift_site.settings


def load_settings(**variables):
    with patch.dict(os.environ, variables):
        return runpy.run_path(citesift_site.settings.__file__)
