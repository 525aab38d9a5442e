from django.db import migrations, models

FIELD_NAMES = [
    *("reference_type", "language", "issn", "isbn", "publisher", "pmcid"),
    *("accession_number", "registry_ids", "extra_fields"),
]


class Migration(migrations.Migration):
    dependencies = [("screening", "0012_registry_choices")]

    # On SQLite, AddField would copy the whole table once for each column.
    operations = [
        migrations.RunSQL(
            f"ALTER TABLE screening_citation ADD COLUMN {name} text DEFAULT '' NOT NULL",
            f"ALTER TABLE screening_citation DROP COLUMN {name}",
            state_operations=[
                migrations.AddField(
                    "citation", name, models.TextField(blank=True, default="", db_default="")
                )
            ],
        )
        for name in FIELD_NAMES
    ]
