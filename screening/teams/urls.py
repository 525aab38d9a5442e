from django.urls import path

from screening.teams import views

review_patterns = [
    path("team/", views.show_team, name="team"),
    path("team/invite/", views.invite_member, name="invite"),
    path(
        "team/invitations/<int:invitation_id>/revoke/",
        views.revoke_invitation,
        name="revoke_invitation",
    ),
    path("team/<int:membership_id>/", views.change_role, name="change_role"),
]
urlpatterns = [
    path("join/<secret>/", views.join_review, name="join"),
]
