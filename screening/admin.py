"""The admin pages. They omit votes, so that an administrator who screens stays blinded."""

from typing import Any

from django.contrib import admin
from django.db.models import Prefetch, QuerySet
from django.http import HttpRequest

from screening.core.audit import record_audit_event
from screening.core.quota import (
    SIZE_FIELDS,
    format_megabytes,
    get_quota_megabytes,
    measure_used_bytes,
)
from screening.models import Membership, Review, Source
from screening.teams.actions import handle_team_change


@admin.register(Review)
class ReviewAdmin(admin.ModelAdmin):
    """Shows each review's storage, and lets an administrator change its quota."""

    list_display = readonly_fields = ("title", "pool_size", "created_at", "format_storage")
    fields = (*readonly_fields, "quota_megabytes")
    search_fields = ["title"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Review]:
        sources = Prefetch("sources", Source.objects.only(*SIZE_FIELDS))
        return super().get_queryset(request).prefetch_related(sources)

    @admin.display(description="Storage")
    def format_storage(self, review: Review) -> str:
        used = format_megabytes(measure_used_bytes(review.sources.all()))
        return f"{used} of {get_quota_megabytes(review):,} MB"

    def save_model(self, request: HttpRequest, obj: Review, form: Any, change: bool) -> None:
        if form.has_changed():
            obj.save(update_fields=["quota_megabytes"])
            text = (
                f"The site administrator {request.user} set the storage quota to "
                f"{get_quota_megabytes(obj):,} MB."
            )
            record_audit_event(obj, None, "settings", text)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Review | None = None) -> bool:
        return False


@admin.register(Membership)
class MembershipAdmin(admin.ModelAdmin):
    """Lets an administrator give a review a new owner after its owners have left."""

    list_display = fields = ("review", "user", "role")
    search_fields = ["review__title", "user__username"]

    def get_readonly_fields(self, request: HttpRequest, obj: Membership | None = None) -> list[str]:
        return ["review", "user"] if obj else []

    def save_model(self, request: HttpRequest, obj: Membership, form: object, change: bool) -> None:
        obj.save()
        text = f"The site administrator {request.user} made {obj.user} {obj.role}."
        record_audit_event(obj.review, None, "team", text)
        handle_team_change(obj.review, None)

    def has_delete_permission(self, request: HttpRequest, obj: Membership | None = None) -> bool:
        return False
