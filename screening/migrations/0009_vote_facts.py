import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import screening.models.reasons


class Migration(migrations.Migration):
    dependencies = [
        ("screening", "0008_source_same_search"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="label",
            name="concealed_at",
            field=models.DateTimeField(
                help_text="Since when a revealed vote is hidden again; null while it is not",
                null=True,
            ),
        ),
        # In two steps, so that existing members get NULL.
        migrations.AddField(
            model_name="membership", name="joined_at", field=models.DateTimeField(null=True)
        ),
        migrations.AlterField(
            model_name="membership",
            name="joined_at",
            field=models.DateTimeField(
                default=django.utils.timezone.now,
                help_text="Null if they may have had access before",
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="citation",
            name="file_full_text_label",
            field=models.CharField(blank=True, max_length=15),
        ),
        migrations.AddField(
            model_name="citation",
            name="file_full_text_reason",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="citation",
            name="file_reason",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="citation",
            name="pilot_vote_count",
            field=models.PositiveIntegerField(
                help_text="Votes that the pilot requires; null outside it and once it is ended",
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="invitation",
            name="created_by",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="invitation",
            name="invitee",
            field=models.CharField(
                blank=True, help_text="Whom the link is meant for", max_length=150
            ),
        ),
        migrations.AddField(
            model_name="label",
            name="in_pilot",
            field=models.BooleanField(
                default=False, help_text="Made on a record of a running pilot"
            ),
        ),
        migrations.AddField(
            model_name="label",
            name="reason_key",
            field=models.PositiveIntegerField(help_text="Null for a free-text reason", null=True),
        ),
        migrations.AddField(
            model_name="label",
            name="restored_vote_at",
            field=models.DateTimeField(
                help_text="For an undo that returns to an earlier verdict, that verdict's time",
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="label",
            name="revealed_at",
            field=models.DateTimeField(
                help_text="When people who had not voted could first see or infer this vote",
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="review",
            name="placeholders",
            field=models.ManyToManyField(
                help_text="Accounts created for the people in its archive",
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="review",
            name="reason_list",
            field=models.JSONField(
                default=screening.models.reasons.build_default_reasons,
                help_text="The serialized screening.models.reasons.ReasonList",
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
                ],
                max_length=15,
            ),
        ),
        migrations.AlterField(
            model_name="label",
            name="saw_others",
            field=models.BooleanField(
                default=False,
                help_text="A colleague's vote could be seen or inferred when it was made",
            ),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                fields=["review", "kind", "actor"], name="screening_e_review__512bcc_idx"
            ),
        ),
    ]
