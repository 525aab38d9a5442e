from django.urls import path

from screening.ranking import views

review_patterns = [
    path("citations/<int:citation_id>/words/", views.show_score_terms, name="words"),
]
