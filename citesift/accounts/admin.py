from typing import Any

from django.contrib import admin
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.models import Group
from django.http import HttpRequest

from citesift.accounts.forms import AccountForm, NewUserForm
from citesift.accounts.models import User

admin.site.site_header = admin.site.site_title = "CiteSift administration"
admin.site.index_template = "admin/tasks.html"
admin.site.enable_nav_sidebar = False
admin.site.unregister(Group)


@admin.register(User)
class AccountAdmin(UserAdmin):
    form = AccountForm
    add_form = NewUserForm
    add_fieldsets = [(None, {"fields": ["name", "username", "email", "password1", "password2"]})]
    fieldsets = [
        (None, {"fields": ["username", "name", "email"]}),
        ("Access", {"fields": ["is_active", "is_superuser"]}),
    ]
    list_display = ["username", "name", "email", "is_active", "is_administrator"]
    list_filter = ["is_active"]
    search_fields = ["username", "name", "email"]

    @admin.display(description="Administrator", boolean=True, ordering="is_superuser")
    def is_administrator(self, user: User) -> bool:
        return user.is_superuser

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        """Keep `is_staff`, which grants access to the admin site, equal to `is_superuser`."""
        obj.is_staff = obj.is_superuser
        super().save_model(request, obj, form, change)

    def has_delete_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        """Labels refer to their reviewer permanently, so accounts are deactivated instead."""
        return False
