from typing import Any

from django.db import migrations


def store_uncompressed(apps: Any, editor: Any) -> None:
    """Compressing a ranking takes PostgreSQL four times as long as storing it."""
    if editor.connection.vendor == "postgresql":
        for column in ("queue", "order", "scores", "word_weights"):
            editor.execute(f'ALTER TABLE screening_ranking ALTER "{column}" SET STORAGE EXTERNAL')


class Migration(migrations.Migration):
    dependencies = [("screening", "0005_tallies")]

    operations = [migrations.RunPython(store_uncompressed, migrations.RunPython.noop)]
