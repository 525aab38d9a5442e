from django.urls import include, path

from screening.retrieval.views import abstracts, contact, imports, training

search_patterns = [
    path("pubmed/", imports.search_pubmed, name="search_pubmed"),
    path("pmids/", imports.import_identifiers, name="import_identifiers"),
    path("registry/", imports.search_registry, name="search_registry"),
    path("<int:source_id>/update/", imports.update_search, name="check_for_new"),
    path("training/", training.create_training_set, name="build_training_set"),
    path("training/preview/", training.preview_candidates, name="preview_training_set"),
    path(
        "training/<int:source_id>.csv", training.download_training_set, name="download_training_set"
    ),
    path("abstracts/", abstracts.show_abstract_fill, name="fill_abstracts"),
]
review_patterns = [path("searches/", include(search_patterns))]
urlpatterns = [
    path("settings/pubmed/", contact.edit_service_settings, name="service_settings"),
]
