"""Collects the URLs of the feature packages.

A package's `urls` module can have `review_patterns`, which go under `reviews/<review_id>/`, and
`urlpatterns`, which go at the root.
"""

from django.urls import URLPattern, URLResolver, include, path

from screening.registries.features import import_feature_modules

app_name = "screening"
urlpatterns: list[URLPattern | URLResolver] = []
review_patterns: list[URLPattern | URLResolver] = []
for module in import_feature_modules("urls"):
    urlpatterns += getattr(module, "urlpatterns", [])
    review_patterns += getattr(module, "review_patterns", [])
urlpatterns.append(path("reviews/<int:review_id>/", include(review_patterns)))
