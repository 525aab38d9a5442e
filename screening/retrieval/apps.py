from django.apps import AppConfig


class RetrievalConfig(AppConfig):
    name = "screening.retrieval"
    label = "searches"  # the prefix of its tables, and its name in stored migrations
