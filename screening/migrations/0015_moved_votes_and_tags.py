import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import screening.registries.stages


class Migration(migrations.Migration):
    dependencies = [
        ("screening", "0014_storage_quota"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="label",
            name="made_at",
            field=models.DateTimeField(help_text="When, if that tool recorded the time", null=True),
        ),
        migrations.AddField(
            model_name="label",
            name="tool",
            field=models.CharField(
                blank=True,
                db_default="",
                default="",
                help_text="Where else it was made",
                max_length=20,
            ),
        ),
        migrations.AlterField(
            model_name="decision",
            name="origin",
            field=models.CharField(
                choices=[
                    ("served", "served in order"),
                    ("picked", "picked from the list"),
                    ("imported", "imported"),
                    ("adjudicated", "adjudicated"),
                    ("inherited", "kept from before a merge was undone"),
                    ("moved", "made in another tool"),
                    ("revoked", "imported, and no longer counted"),
                ],
                max_length=15,
            ),
        ),
        migrations.AlterField(
            model_name="label",
            name="origin",
            field=models.CharField(
                choices=[
                    ("served", "served in order"),
                    ("picked", "picked from the list"),
                    ("imported", "imported"),
                    ("adjudicated", "adjudicated"),
                    ("inherited", "kept from before a merge was undone"),
                    ("moved", "made in another tool"),
                    ("revoked", "imported, and no longer counted"),
                ],
                max_length=15,
            ),
        ),
        migrations.CreateModel(
            name="Tag",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("color", models.CharField(blank=True, max_length=20)),
                ("shortcut_key", models.CharField(blank=True, max_length=1)),
                (
                    "review",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tags",
                        to="screening.review",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="CitationTag",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "stage",
                    models.CharField(
                        choices=screening.registries.stages.list_stage_choices, max_length=10
                    ),
                ),
                (
                    "tool",
                    models.CharField(blank=True, help_text="Where else it was set", max_length=20),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "citation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="citation_tags",
                        to="screening.citation",
                    ),
                ),
                (
                    "review",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="citation_tags",
                        to="screening.review",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        help_text="Null if a file names nobody",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "tag",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="citation_tags",
                        to="screening.tag",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="tag",
            constraint=models.UniqueConstraint(fields=("review", "name"), name="one_tag"),
        ),
    ]
