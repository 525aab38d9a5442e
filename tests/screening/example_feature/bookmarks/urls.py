from django.urls import path
from screening.bookmarks import views

review_patterns = [path("bookmarks/", views.list_bookmark_counts, name="bookmarks")]
