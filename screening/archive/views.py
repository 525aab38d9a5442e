"""Downloads and opens a review's archive."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from citesift.accounts.access import get_current_user
from citesift.accounts.idempotency import make_idempotent
from screening.archive.downloads import ARCHIVE
from screening.archive.restore import start_restore
from screening.core.access import require_membership
from screening.core.exceptions import ActionError
from screening.exports.responses import send_export
from screening.models import Membership, Role


class ArchiveForm(forms.Form):
    archive = forms.FileField(help_text="The zip file from a review's Report page.")


@require_POST
@require_membership(Role.OWNER)
def download_archive(request: HttpRequest, member: Membership) -> HttpResponseBase:
    options = {"unblind": "on"} if "unblind" in request.POST else {}
    return send_export(request, member, ARCHIVE, options)


@make_idempotent
def restore_archive(request: HttpRequest) -> HttpResponse:
    form = ArchiveForm(request.POST, request.FILES) if request.method == "POST" else ArchiveForm()
    if form.is_valid():
        try:
            review = start_restore(
                user=get_current_user(request), file=form.cleaned_data["archive"]
            )
        except ActionError as error:
            form.add_error("archive", str(error))
        else:
            return redirect(review)
    return render(request, "screening/archive/restore.html", {"form": form})
