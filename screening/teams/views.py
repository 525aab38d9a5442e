"""Serves the team page, and the page that accepts an invitation."""

from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.db import IntegrityError, transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from citesift.accounts.access import get_current_user
from citesift.accounts.actions import sign_in_new_user
from citesift.accounts.forms import NewUserForm
from citesift.accounts.idempotency import make_idempotent, set_repeat_location
from citesift.accounts.models import User
from screening.core.access import render_review_page, require_membership
from screening.core.exceptions import ActionError
from screening.models import Membership, Role
from screening.teams import actions
from screening.teams.agreement import iterate_visible_agreements
from screening.teams.queries import get_contributor_ids, list_contributors


def render_team_page(request: HttpRequest, member: Membership, **context: Any) -> HttpResponse:
    invitations = actions.get_valid_invitations().filter(review=member.review)
    return render_review_page(
        request,
        member,
        "screening/teams/team.html",
        people=list_contributors(member.review),
        agreements=list(iterate_visible_agreements(member)),
        invitations=invitations.select_related("created_by").order_by("pk"),
        roles=list(Role),
        **context,
    )


def parse_role(request: HttpRequest) -> str:
    role = request.POST.get("role", "")
    if role not in Role.values:
        raise ActionError("Choose a role.")
    return role


@require_membership()
def show_team(request: HttpRequest, member: Membership) -> HttpResponse:
    return render_team_page(request, member)


@make_idempotent
@require_membership(Role.OWNER)
def invite_member(request: HttpRequest, member: Membership) -> HttpResponse:
    if request.method != "POST":
        return redirect("screening:team", member.review_id)
    replaces = None
    if (placeholder := request.POST.get("replaces", "")).isdecimal():
        voters = User.objects.filter(pk__in=get_contributor_ids(member.review))
        replaces = get_object_or_404(voters, pk=placeholder, is_placeholder=True)
    invitee = " ".join(request.POST.get("invitee", "").split())[:150]
    role = parse_role(request)
    secret = actions.create_invitation(member=member, role=role, invitee=invitee, replaces=replaces)
    link = request.build_absolute_uri(reverse("screening:join", args=[secret]))
    is_local = request.get_host().startswith(("127.0.0.1", "localhost", "[::1]"))
    response = render_team_page(request, member, link=link, is_local=is_local)
    return set_repeat_location(response, reverse("screening:team", args=[member.review_id]))


@require_POST
@require_membership(Role.OWNER)
def revoke_invitation(request: HttpRequest, member: Membership, invitation_id: int) -> HttpResponse:
    actions.revoke_invitation(member=member, invitation_id=invitation_id)
    return redirect("screening:team", member.review_id)


@require_POST
@make_idempotent
@require_membership(Role.OWNER)
def change_role(request: HttpRequest, member: Membership, membership_id: int) -> HttpResponse:
    colleague = get_object_or_404(member.review.memberships, pk=membership_id)
    role = None if "remove" in request.POST else parse_role(request)
    base_role = request.POST.get("base_role", "")
    actions.change_role(member=member, colleague=colleague, role=role, base_role=base_role)
    result_text = f"is now {role}" if role else "has left the review, and their decisions stay"
    messages.success(request, f"{colleague.user} {result_text}.")
    return (
        redirect("screening:team", member.review_id)
        if role or colleague != member
        else redirect("screening:home")
    )


@login_not_required
@make_idempotent
def join_review(request: HttpRequest, secret: str) -> HttpResponse:
    invitation = actions.find_invitation(secret)
    if invitation is None:
        return render(request, "accounts/link_expired.html", status=404)
    form = None if request.user.is_authenticated else NewUserForm(request.POST or None)
    if request.method == "POST" and (form is None or form.is_valid()):
        try:
            with transaction.atomic():
                user = form.save() if form else get_current_user(request)
                actions.accept_invitation(invitation=invitation, user=user)
        except ActionError as error:
            messages.error(request, str(error))
            return redirect("screening:home")
        except IntegrityError:  # the username has been taken since the form was checked
            messages.error(request, "That username has just been taken. If by you, sign in.")
            return redirect("accounts:login")
        if form:
            sign_in_new_user(request, user)
        return redirect(invitation.review)
    blocking_reason = (
        "" if form else actions.find_blocking_reason(invitation, get_current_user(request))
    )
    context = {"invitation": invitation, "form": form, "blocking_reason": blocking_reason}
    return render(request, "screening/teams/join.html", context)
