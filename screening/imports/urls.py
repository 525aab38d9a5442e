from django.urls import include, path

from screening.imports import views
from screening.imports.columns import views as column_views
from screening.imports.moves import urls as move_urls

source_patterns = [
    path("", views.show_source, name="source"),
    path("decisions/", views.choose_decisions, name="source_decisions"),
    path("describe/", views.describe_source, name="source_describe"),
    path("read-again/", views.request_reimport, name="source_read_again"),
    path("columns/", column_views.show_columns, name="source_columns"),
    path("columns/apply/", column_views.apply_columns, name="source_columns_apply"),
    path("retry/", views.retry_source, name="source_retry"),
    path("remove/", views.remove_source, name="source_remove"),
    path("restore/", views.restore_source, name="source_restore"),
    *move_urls.source_patterns,
]
review_patterns = [
    path("imports/", views.list_sources, name="sources"),
    path("imports/<int:source_id>/", include(source_patterns)),
]
