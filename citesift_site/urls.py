from django.contrib import admin
from django.contrib.auth.decorators import login_not_required
from django.urls import include, path

from citesift_site import job_views
from citesift_site.api import api

api_urls = api.urls
for pattern in api_urls[0]:  # the API authenticates by token, and not by session
    if pattern.callback:
        login_not_required(pattern.callback)

job_patterns = [
    path("", job_views.show_jobs, name="jobs"),
    path("<int:job_id>/retry/", job_views.retry_job, name="retry_job"),
]
handler500 = "citesift_site.middleware.render_server_error"
urlpatterns = [
    path("", include("screening.urls")),
    path("account/", include("citesift.accounts.urls")),
    path("admin/", admin.site.urls),
    path("api/", api_urls),
    path("benchmarks/", include("experiments.urls")),
    path("jobs/", include((job_patterns, "jobs"))),
]
