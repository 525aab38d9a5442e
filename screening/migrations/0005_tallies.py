import django.db.models.deletion
from django.db import migrations, models

COUNT = """
    INSERT INTO screening_tally (review_id, voter, stage, outcome, number)
    SELECT review_id, 0, stage, outcome, count(*) FROM screening_decision GROUP BY 1, 3, 4
    UNION ALL
    SELECT d.review_id, v.reviewer_id, d.stage, d.outcome, count(*)
    FROM screening_decision d JOIN screening_vote v USING (citation_id, stage)
    WHERE v.verdict != '' GROUP BY 1, 2, 3, 4
"""


class Migration(migrations.Migration):
    dependencies = [
        ("screening", "0004_pilot_index"),
    ]

    operations = [
        migrations.CreateModel(
            name="Tally",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "voter",
                    models.BigIntegerField(
                        help_text="Only records with this user's vote; 0 for all"
                    ),
                ),
                (
                    "stage",
                    models.CharField(
                        choices=[("abstract", "Title and abstract"), ("full-text", "Full text")],
                        max_length=10,
                    ),
                ),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("include", "Included"),
                            ("maybe", "Maybe"),
                            ("not-retrieved", "Not retrieved"),
                            ("exclude", "Excluded"),
                            ("waiting", "In progress"),
                            ("conflict", "Conflict"),
                        ],
                        max_length=15,
                    ),
                ),
                ("number", models.IntegerField()),
                (
                    "review",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tallies",
                        to="screening.review",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("review", "voter", "stage", "outcome"), name="one_tally"
                    )
                ],
            },
        ),
        migrations.RunSQL([COUNT], migrations.RunSQL.noop),
    ]
