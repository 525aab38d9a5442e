"""Serves the page on which an owner edits the exclusion reasons."""

from collections import Counter
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from citesift.accounts.idempotency import make_idempotent
from screening.core.access import render_review_page, require_membership
from screening.core.exceptions import ActionError
from screening.decisions.effects import describe_effects
from screening.models import Membership, Outcome, Review, Role, Stage
from screening.reviews import reasons as actions
from screening.reviews.reason_forms import AddReasonsForm, ReasonEditForm


@make_idempotent
@require_membership(Role.OWNER)
def edit_reasons(request: HttpRequest, member: Membership) -> HttpResponse:
    if request.method != "POST":
        return render_reasons(request, member)
    if "names" in request.POST:
        names = clean_form(AddReasonsForm(request.POST))["names"].splitlines()
        actions.add_reasons(member=member, names=filter(str.strip, names))
        messages.success(request, "The reasons are saved.")
        return redirect("screening:reasons", member.review_id)
    edit = clean_form(ReasonEditForm(request.POST))
    needs_preview = edit["action"] == "separate" and "confirmed" not in request.POST
    if needs_preview and (effects := describe_separation(member.review, edit["key"])):
        return render_reasons(request, member, effects=effects, edit=edit)
    apply_reason_edit(member, edit)
    if edit["action"] in ("up", "down"):
        return redirect(
            f"{reverse('screening:reasons', args=[member.review_id])}#reason-{edit['key']}"
        )
    messages.success(request, "The reasons are saved.")
    return redirect("screening:reasons", member.review_id)


def clean_form(form: AddReasonsForm | ReasonEditForm) -> dict[str, Any]:
    if not form.is_valid():
        raise ActionError(
            " ".join(f"{name}: {errors[0]!s}" for name, errors in form.errors.items())
        )
    return form.cleaned_data


def apply_reason_edit(member: Membership, edit: dict[str, Any]) -> None:
    target = {"member": member, "key": edit["key"], "base_name": edit["base_name"]}
    match edit["action"]:
        case "rename":
            actions.rename_reason(**target, name=edit["name"])
        case "up" | "down":
            actions.move_reason(**target, offset=-1 if edit["action"] == "up" else 1)
        case "merge":
            actions.merge_reason(**target, target_key=edit["target_key"])
        case "separate":
            actions.separate_reason(**target)
        case "remove":
            actions.remove_reason(**target)
        case "offer":
            actions.add_reasons(member=member, names=[edit["base_name"]])


def describe_separation(review: Review, key: int) -> list[str]:
    reasons = review.load_reasons()
    if reason := reasons.find_by_key(key):
        reason.merged_into = None
    return describe_effects(review, {"reason_list": reasons.serialize()})


def render_reasons(request: HttpRequest, member: Membership, **context: Any) -> HttpResponse:
    reasons = member.review.load_reasons()
    excluded = member.review.decisions.filter(stage=Stage.FULL_TEXT, outcome=Outcome.EXCLUDE)
    exclusion_counts = Counter(excluded.values_list("reason", flat=True))
    rows = [
        {
            "reason": reason,
            "exclusion_count": exclusion_counts[reason.name],
            "merged": [
                merged_reason
                for merged_reason in reasons
                if merged_reason.merged_into and reasons.resolve_merges(merged_reason) is reason
            ],
        }
        for reason in sorted(reasons, key=lambda reason: not reason.is_offered)
        if not reason.merged_into
    ]
    form = AddReasonsForm()
    return render_review_page(
        request, member, "screening/reviews/reasons.html", rows=rows, form=form, **context
    )
