from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("screening", "0010_fill_vote_facts")]

    operations = [
        migrations.RemoveField(model_name="review", name="exclusion_reasons"),
        migrations.RemoveField(model_name="review", name="exposed_at"),
        migrations.RemoveField(model_name="review", name="pilot_reviewers"),
    ]
