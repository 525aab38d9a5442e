from django.urls import path

from screening.imports.moves import views

source_patterns = [
    path("move/", views.move_in, name="source_move"),
    path("move/search/", views.set_same_search, name="source_move_search"),
    path("move/undo/", views.undo_move, name="source_undo_move"),
]
