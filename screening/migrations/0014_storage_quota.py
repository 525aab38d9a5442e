from functools import reduce
from operator import add
from typing import Any

from django.db import migrations, models
from django.db.models.functions import Length


def fill_text_bytes(apps: Any, schema_editor: Any) -> None:
    """Count characters, which both databases can, and which in most text are one byte each."""
    citation_model = apps.get_model("screening", "Citation")
    names = [f.name for f in citation_model._meta.fields if isinstance(f, models.TextField)]
    total = models.Sum(reduce(add, map(Length, names)), default=0)
    for source in apps.get_model("screening", "Source").objects.only("pk"):
        source.text_bytes = source.citations.aggregate(total=total)["total"]
        source.save(update_fields=["text_bytes"])


class Migration(migrations.Migration):
    dependencies = [("screening", "0013_record_details")]

    operations = [
        migrations.AddField(
            model_name="review",
            name="quota_megabytes",
            field=models.PositiveIntegerField(
                blank=True,
                help_text="Empty for the site's default",
                null=True,
                verbose_name="storage quota (MB)",
            ),
        ),
        migrations.AddField(
            model_name="source",
            name="text_bytes",
            field=models.PositiveBigIntegerField(
                db_default=0,
                default=0,
                help_text="The size of its records as imported, for the quota",
            ),
        ),
        migrations.RunPython(fill_text_bytes, migrations.RunPython.noop),
    ]
