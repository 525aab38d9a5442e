"""Settings of the real sites that the `site` fixture starts. They save processor time only."""

import gc

from django.conf import global_settings

from citesift_site.settings import *  # noqa: F403

PASSWORD_HASHERS = [
    "django.contrib.auth.hashers.MD5PasswordHasher",
    *global_settings.PASSWORD_HASHERS,  # for the accounts in a restored backup
]
gc.set_threshold(50_000)  # at the default of 700, a fifth of start-up is garbage collection
