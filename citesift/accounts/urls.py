from django.contrib.auth import views as auth
from django.urls import path

from citesift.accounts import views
from citesift.accounts.idempotency import make_idempotent

app_name = "accounts"
urlpatterns = [
    path("", views.edit_profile, name="profile"),
    path("setup/<token>/", views.create_first_administrator, name="setup"),
    path("sign-in/", views.SignInView.as_view(), name="login"),
    path("sign-out/", auth.LogoutView.as_view(), name="logout"),
    path("tokens/", views.list_tokens, name="tokens"),
    path("tokens/<int:token_id>/revoke/", views.revoke_token, name="revoke_token"),
    path("people/", views.list_users, name="people"),
    path("people/<int:user_id>/reset-link/", views.list_users, name="reset_link"),
    path("people/<int:user_id>/dismiss/", views.dismiss_mail_failure, name="dismiss_mail_failure"),
    path("forgotten/", views.request_password_reset, name="password_reset"),
    path(
        "forgotten/sent/",
        auth.PasswordResetDoneView.as_view(template_name="accounts/reset_sent.html"),
        name="password_reset_done",
    ),
    path(
        "reset/<uidb64>/<token>/",
        auth.PasswordResetConfirmView.as_view(
            template_name="accounts/new_password.html",
            post_reset_login=True,
            post_reset_login_backend="django.contrib.auth.backends.ModelBackend",
            success_url="/",
        ),
        name="password_reset_confirm",
    ),
    path("password/", make_idempotent(views.ChangePasswordView.as_view()), name="password_change"),
]
