from django.urls import path

from screening.citations import views

review_patterns = [
    path("label/", views.label_citation, name="label"),
    path("citations/", views.list_citations, name="citations"),
    path("citations-by-decision.zip", views.export_citations_by_decision, name="export_split"),
    path("citations.<slug:suffix>", views.export_citations, name="export"),
    path("citations/<int:citation_id>/", views.show_citation, name="citation"),
]
