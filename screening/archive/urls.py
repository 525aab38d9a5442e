from django.urls import path

from screening.archive import views

review_patterns = [
    path("report/archive/", views.download_archive, name="archive"),
]
urlpatterns = [
    path("reviews/from-archive/", views.restore_archive, name="restore_archive"),
]
