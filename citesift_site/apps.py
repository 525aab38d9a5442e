from django.apps import AppConfig
from django.db.backends.signals import connection_created

from citesift.db.write_queue import install_write_queue


class SiteConfig(AppConfig):
    name = "citesift_site"

    def ready(self) -> None:
        connection_created.connect(install_write_queue)
