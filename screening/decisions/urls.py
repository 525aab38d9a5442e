from django.urls import path

from screening.decisions.views import conflicts, screen

review_patterns = [
    path("screen/<slug:stage>/", screen.screen_citations, name="screen"),
    path("terms/", screen.update_terms, name="terms"),
    path("conflicts/", conflicts.adjudicate_conflicts, name="conflicts"),
    path("conflicts/unblind/", conflicts.show_all_conflicts, name="become_adjudicator"),
]
