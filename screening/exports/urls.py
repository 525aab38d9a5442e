from django.urls import path

from screening.exports import views

review_patterns = [
    path("downloads/<int:export_id>/", views.show_export, name="export_progress"),
    path("downloads/<int:export_id>/file", views.download_export, name="export_file"),
]
