"""The WSGI entry point. `citesift serve` runs it under waitress."""

import os

from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "citesift_site.settings")
application = get_wsgi_application()
