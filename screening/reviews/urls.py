from django.urls import path

from screening.reviews import reason_views, views

review_patterns = [
    path("", views.show_overview, name="overview"),
    path("settings/", views.edit_settings, name="settings"),
    path("settings/reasons/", reason_views.edit_reasons, name="reasons"),
    path("blinding/", views.set_blinding, name="blinding"),
    path("delete/", views.submit_review_deletion, name="delete_review"),
]
urlpatterns = [
    path("", views.list_reviews, name="home"),
    path("reviews/new/", views.create_review, name="create_review"),
    path("reviews/example/", views.create_example, name="create_example"),
]
