from django.urls import path

from screening.editing import views

review_patterns = [
    path("citations/new/", views.add_citation, name="add_citation"),
    path("citations/<int:citation_id>/edit/", views.edit_citation, name="edit_citation"),
    path("citations/<int:citation_id>/edits/", views.list_edits, name="citation_edits"),
]
