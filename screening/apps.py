from django.apps import AppConfig

from screening.registries.features import import_feature_modules


class ScreeningConfig(AppConfig):
    name = "screening"

    def ready(self) -> None:
        """Fill the registries from each feature package's `job_types` and `registration`."""
        for module_name in ("job_types", "registration"):
            list(import_feature_modules(module_name))
