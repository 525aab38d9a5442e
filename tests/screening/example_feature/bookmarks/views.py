from django.http import JsonResponse
from screening.bookmarks.models import BookmarkCount

from screening.core.access import require_membership


@require_membership()
def list_bookmark_counts(request, member):
    counts = BookmarkCount.objects.filter(citation__review=member.review)
    return JsonResponse(dict(counts.values_list("citation__title", "count")))
