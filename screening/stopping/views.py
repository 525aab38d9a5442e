"""The owner's stop, and the screening page's notice that the rule is met."""

from django.core.cache import cache
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from screening.core.access import redirect_back, render_review_page, require_membership
from screening.models import Membership, Role
from screening.stopping.actions import set_stopped
from screening.stopping.queries import get_stopping_status

# Evaluating the rule costs as much as a decision, so a large review caches a negative result.
LARGE_POOL_SIZE, NOT_REACHED_CACHE_SECONDS = 1000, 3


@require_POST
@require_membership(Role.OWNER)
def update_stop_state(request: HttpRequest, member: Membership) -> HttpResponse:
    choice = request.POST.get("stopped")
    set_stopped(member=member, stopped=choice in ("yes", "early"), early=choice == "early")
    return redirect_back(request, member)


@require_membership(Role.REVIEWER)
def show_stop_notice(request: HttpRequest, member: Membership) -> HttpResponse:
    """Render the notice. The page requests it after a card arrives, so no decision waits for it."""
    status, cache_key = None, f"not-yet:{member.review_id}"
    if not (member.review.stopped_at or cache.get(cache_key)):
        status = get_stopping_status(member.review)
        if member.review.pool_size > LARGE_POOL_SIZE and not status.is_reached:
            cache.set(cache_key, True, NOT_REACHED_CACHE_SECONDS)
    return render_review_page(
        request, member, "screening/parts/stop_notice.html", stopping_status=status
    )
