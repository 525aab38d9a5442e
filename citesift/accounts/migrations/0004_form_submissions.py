from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("accounts", "0003_reset_mail_failures")]

    operations = [
        migrations.DeleteModel(name="LastForm"),
        migrations.CreateModel(
            name="FormSubmission",
            fields=[
                ("digest", models.CharField(max_length=64, primary_key=True, serialize=False)),
                (
                    "location",
                    models.TextField(blank=True, help_text="The result's URL; empty while pending"),
                ),
                ("claimed_at", models.DateTimeField()),
            ],
        ),
    ]
