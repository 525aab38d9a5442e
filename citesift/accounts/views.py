from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import views as auth
from django.contrib.auth.decorators import login_not_required
from django.contrib.messages.views import SuccessMessageMixin
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse_lazy
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from citesift.accounts import first_administrator
from citesift.accounts.access import get_current_user, restrict_to_administrators
from citesift.accounts.actions import build_reset_path, issue_token, sign_in_new_user
from citesift.accounts.forms import NewUserForm, ProfileForm, SignInForm, TokenForm
from citesift.accounts.idempotency import make_idempotent, set_repeat_location
from citesift.accounts.models import User
from citesift.accounts.reset_mail import ResetMailForm, clear_failure, get_open_failures


class SignInView(auth.LoginView):
    template_name = "accounts/sign_in.html"
    form_class = SignInForm

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(
            needs_setup=first_administrator.is_setup_needed(), **context
        )


class RequestResetView(auth.PasswordResetView):
    email_template_name = "accounts/reset_mail.txt"
    success_url = reverse_lazy("accounts:password_reset_done")
    template_name = "accounts/forgotten.html"
    form_class = ResetMailForm

    def form_valid(self, form: Any) -> HttpResponse:
        response = super().form_valid(form)
        return self.form_invalid(form) if form.is_server_unavailable else response


class ChangePasswordView(SuccessMessageMixin, auth.PasswordChangeView):
    template_name = "accounts/new_password.html"
    success_url = "/"
    success_message = "Your password is changed."


@login_not_required
@transaction.atomic
def create_first_administrator(request: HttpRequest, token: str) -> HttpResponse:
    if not first_administrator.can_use_setup_token(token):
        return render(request, "accounts/link_expired.html", status=404)
    form = NewUserForm(request.POST or None, instance=User(is_staff=True, is_superuser=True))
    if form.is_valid():
        sign_in_new_user(request, form.save())
        return redirect("screening:home")
    return render(request, "accounts/setup.html", {"form": form})


@login_not_required
def request_password_reset(request: HttpRequest) -> HttpResponse:
    if not settings.EMAIL_URL:
        return render(request, "accounts/forgotten.html")
    return RequestResetView.as_view()(request)  # type: ignore[return-value]


def edit_profile(request: HttpRequest) -> HttpResponse:
    form = ProfileForm(request.POST or None, instance=get_current_user(request))
    if form.is_valid():
        form.save()
        messages.success(request, "Your details are saved.")
        return redirect("accounts:profile")
    return render(request, "accounts/profile.html", {"form": form})


@never_cache
@make_idempotent
def list_tokens(request: HttpRequest) -> HttpResponse:
    user, secret = get_current_user(request), ""
    form = TokenForm(request.POST or None)
    if form.is_valid():
        secret, form = issue_token(user=user, name=form.cleaned_data["name"]), TokenForm()
    context = {"form": form, "secret": secret, "tokens": user.tokens.order_by("id")}
    response = render(request, "accounts/tokens.html", context)
    return set_repeat_location(response, request.path) if secret else response


@require_POST
@make_idempotent
def revoke_token(request: HttpRequest, token_id: int) -> HttpResponse:
    get_object_or_404(get_current_user(request).tokens, pk=token_id).delete()
    messages.success(request, "The token no longer works.")
    return redirect("accounts:tokens")


@restrict_to_administrators
@never_cache
def list_users(request: HttpRequest, user_id: int | None = None) -> HttpResponse:
    users = User.objects.filter(is_active=True).order_by("username")
    context: dict[str, object] = {"users": users, "mail_failures": get_open_failures()}
    if user_id and request.method == "POST":
        selected_user = get_object_or_404(users, pk=user_id)
        clear_failure(selected_user.pk)
        context |= {
            "selected_user": selected_user,
            "link": request.build_absolute_uri(build_reset_path(selected_user)),
        }
    return render(request, "accounts/people.html", context)


@restrict_to_administrators
@require_POST
def dismiss_mail_failure(request: HttpRequest, user_id: int) -> HttpResponse:
    clear_failure(user_id)
    return redirect("accounts:people")
