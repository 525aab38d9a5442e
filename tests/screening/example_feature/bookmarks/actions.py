from collections import Counter

from screening.bookmarks.models import Bookmark, BookmarkCount

from screening.models.citation import build_canonical_id


def recompute_bookmark_counts(review, citation_ids):
    """`citation_ids` holds whole duplicate groups."""
    BookmarkCount.objects.filter(citation__in=citation_ids).delete()
    bookmarks = Bookmark.objects.filter(citation__in=citation_ids)
    counts = Counter(bookmarks.values_list(build_canonical_id("citation"), flat=True))
    BookmarkCount.objects.bulk_create(
        BookmarkCount(citation_id=canonical_id, count=count)
        for canonical_id, count in counts.items()
    )
