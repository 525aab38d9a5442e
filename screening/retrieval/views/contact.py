"""The page for the contact e-mail and API key that the site sends to PubMed."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.debug import sensitive_post_parameters

from citesift.accounts.access import restrict_to_administrators
from screening.retrieval.forms import ContactForm
from screening.retrieval.models import Contact
from screening.retrieval.views.imports import get_post_data


@sensitive_post_parameters("api_key")
@restrict_to_administrators
def edit_service_settings(request: HttpRequest) -> HttpResponse:
    form = ContactForm(Contact.get_current(), get_post_data(request))
    if form.is_valid():
        form.save()
        messages.success(request, "The PubMed settings are saved.")
        return redirect("screening:service_settings")
    return render(request, "screening/retrieval/settings.html", {"form": form})
