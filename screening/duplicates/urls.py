from django.urls import path

from screening.duplicates import views

review_patterns = [
    path("citations/<int:citation_id>/duplicate/", views.flag_duplicate, name="flag_duplicate"),
    path("citations/<int:citation_id>/unmerge/", views.unmerge_citation, name="unmerge"),
    path("duplicates/", views.resolve_duplicate_pairs, name="duplicates"),
    path("duplicates/merged/", views.list_merged_copies, name="merged"),
]
