from typing import Any

from django.db import migrations


def delete_sign_in_log(apps: Any, schema_editor: Any) -> None:
    """Release 0.1.0 stored the address and browser of every sign-in, and never deleted them."""
    apps.get_model("axes", "AccessLog").objects.all().delete()


class Migration(migrations.Migration):
    dependencies = [("accounts", "0004_form_submissions"), ("axes", "0009_add_session_hash")]
    operations = [migrations.RunPython(delete_sign_in_log, migrations.RunPython.noop)]
