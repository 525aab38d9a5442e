"""Converts the jobs that ranked for one reviewer, because one job now ranks for a whole review."""

from django.apps.registry import Apps
from django.db import migrations


def convert_jobs(apps: Apps, editor: object) -> None:
    jobs = apps.get_model("jobs", "Job").objects
    jobs.filter(task="ranking.update").exclude(state__in=["queued", "running"]).delete()
    for job in jobs.filter(task__in=["ranking.update", "ranking.refresh_stale"]):
        review_id = job.arguments["review_id"]
        job.task, job.arguments = "ranking.refresh_stale", {"review_id": review_id}
        job.scope = f"review:{review_id}"
        job.save()


class Migration(migrations.Migration):
    dependencies = [("jobs", "0004_job_scopes")]

    operations = [migrations.RunPython(convert_jobs, migrations.RunPython.noop)]
