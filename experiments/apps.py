from importlib import import_module

from django.apps import AppConfig


class ExperimentsConfig(AppConfig):
    name = "experiments"

    def ready(self) -> None:
        for module_name in ("job_types", "registration"):
            import_module(f"experiments.{module_name}")
