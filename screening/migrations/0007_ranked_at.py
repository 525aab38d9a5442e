from django.apps.registry import Apps
from django.db import migrations, models


def resume_stops_without_figures(apps: Apps, editor: object) -> None:
    """A report needs the figures. The audit trail keeps the stop, and an owner can stop again."""
    apps.get_model("screening", "Review").objects.filter(stop_figures={}).update(stopped_at=None)


class Migration(migrations.Migration):
    dependencies = [("screening", "0006_uncompressed_rankings")]

    operations = [
        migrations.RenameField(model_name="source", old_name="arrived_at", new_name="ranked_at"),
        migrations.AlterField(
            model_name="source",
            name="ranked_at",
            field=models.DateTimeField(
                help_text="When its records took their places in the ranking", null=True
            ),
        ),
        migrations.RunPython(resume_stops_without_figures, migrations.RunPython.noop),
    ]
