from django import forms
from django.contrib.auth.forms import AuthenticationForm, UserCreationForm

from citesift.accounts.models import Token, User

OPTIONAL_HELP_TEXTS = {
    "name": "Optional. Your team sees it beside your decisions.",
    "email": "Optional. Used only to reset your password.",
}


class NewUserForm(UserCreationForm):
    class Meta:
        model = User
        fields = ["username", "name", "email"]
        help_texts = {"username": "Letters, digits and @ . + - _", **OPTIONAL_HELP_TEXTS}


class SignInForm(AuthenticationForm):
    error_messages = AuthenticationForm.error_messages | {
        "invalid_login": "That username and password do not match. Capitals count in a password."
    }


class AccountForm(forms.ModelForm):
    """The form with which an administrator edits an account."""

    class Meta:
        model = User
        fields = ["username", "name", "email", "is_active", "is_superuser"]
        labels = {"is_superuser": "Administrator"}
        help_texts = {
            "is_active": "Untick this to stop them signing in. Their decisions stay.",
            "is_superuser": "Manages accounts and jobs, and launches benchmarks.",
        }


class ProfileForm(forms.ModelForm):
    class Meta:
        model = User
        fields = ["name", "email"]
        help_texts = OPTIONAL_HELP_TEXTS


class TokenForm(forms.ModelForm):
    prefix = "token"

    class Meta:
        model = Token
        fields = ["name"]
