from django.urls import path

from screening.stopping import views

review_patterns = [
    path("stop/", views.update_stop_state, name="stop"),
    path("stop/notice/", views.show_stop_notice, name="stop_notice"),
]
