"""Django settings. Each has a default; docs/running.md lists the environment variables."""

from datetime import timedelta
from importlib.metadata import distribution
from urllib.parse import urlsplit

import environ
from django.contrib.messages import constants as message_levels
from django.core.exceptions import ImproperlyConfigured
from django.http.request import split_domain_port

from citesift.clients.connection import ServiceSettings
from citesift_site.assets import ASSETS_DIR
from citesift_site.data_directory import ensure_data_directory, load_secret_key, load_site_url
from citesift_site.database_settings import build_database_settings
from citesift_site.site_url import normalize_site_url

env = environ.Env()
DATA_DIR = ensure_data_directory()

DEBUG = False
SECRET_KEY = env.str("CITESIFT_SECRET_KEY", default="") or load_secret_key(DATA_DIR)
WSGI_APPLICATION = "citesift_site.wsgi.application"
ROOT_URLCONF = "citesift_site.urls"

SITE_URL = normalize_site_url(env.str("CITESIFT_URL", default=""))
LAST_SERVED_URL = load_site_url(DATA_DIR)
BEHIND_TLS = SITE_URL.startswith("https://")
PROXY_ADDRESS = env.str("CITESIFT_PROXY", default="") or "127.0.0.1"
# Links in mail are built from the Host header, so a public site answers only to its own names.
ALLOWED_HOSTS = [] if BEHIND_TLS else ["127.0.0.1", "localhost", "[::1]"]
ALLOWED_HOSTS += env.list("CITESIFT_HOSTS", default=[])
if SITE_URL:
    ALLOWED_HOSTS.append(split_domain_port(urlsplit(SITE_URL).netloc)[0])
    CSRF_TRUSTED_ORIGINS = [SITE_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = BEHIND_TLS
SECURE_HSTS_SECONDS = 365 * 24 * 60 * 60 if BEHIND_TLS else 0
# The wider scopes bind other services under this host name, so the administrator must choose them.
HSTS_SCOPE = env.str("CITESIFT_HSTS", default="") or "host"
if HSTS_SCOPE not in ("host", "subdomains", "preload"):
    raise ImproperlyConfigured(f"CITESIFT_HSTS is {HSTS_SCOPE!r}. Use host, subdomains or preload.")
SECURE_HSTS_INCLUDE_SUBDOMAINS = HSTS_SCOPE != "host"
SECURE_HSTS_PRELOAD = HSTS_SCOPE == "preload"
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]  # they recommend those two

INSTALLED_APPS = [
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "axes",
    "django_htmx",
    "citesift.accounts",
    "citesift.jobs",
    "screening",
    "screening.retrieval",
    "experiments",
    "citesift_site",  # for its management commands
]
MIDDLEWARE = [
    "csp.middleware.CSPMiddleware",
    "citesift_site.middleware.handle_health_checks",
    "citesift_site.middleware.reject_nul_in_urls",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "axes.middleware.AxesMiddleware",
]

LEASE_SECONDS = env.float("CITESIFT_LEASE_SECONDS", default=60)
DATABASES = {
    "default": build_database_settings(env.str("DATABASE_URL", default=""), DATA_DIR, LEASE_SECONDS)
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

REDIS_URL = env.str("REDIS_URL", default="")
CELERY_BROKER_URL = REDIS_URL or "memory://"
CELERY_BROKER_PASSWORD = env.str("REDIS_PASSWORD", default="") or None
if REDIS_URL.lower().startswith("rediss://"):
    # Celery would accept any certificate. `ssl_` parameters in the URL replace these, and
    # redis-py then checks both by default.
    CELERY_BROKER_USE_SSL = {"ssl_cert_reqs": "required", "ssl_check_hostname": True}
CELERY_BROKER_TRANSPORT_OPTIONS = {"socket_connect_timeout": 1, "socket_timeout": 2}
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_DB_REUSE_MAX = 1000  # tasks; Celery would otherwise reconnect for each
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_PUBLISH_RETRY = False
CELERY_WORKER_ENABLE_REMOTE_CONTROL = CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_WORKER_PREFETCH_MULTIPLIER = 1

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "accounts:login"
LOGIN_REDIRECT_URL = "screening:home"
AXES_DISABLE_ACCESS_LOG = True  # it would keep the address of every sign-in
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_USERNAME_CALLABLE = "citesift.accounts.models.get_attempted_username"
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_LOCKOUT_TEMPLATE = "accounts/locked.html"
# Cookies ignore the port, so the default names would clash with other sites on 127.0.0.1.
SESSION_COOKIE_NAME = "citesift_session"
CSRF_COOKIE_NAME = "citesift_csrf"
SESSION_COOKIE_AGE = 60 * 60 * 24 * 30

EMAIL_URL = env.str("EMAIL_URL", default="")
if EMAIL_URL:
    vars().update(env.email_url_config(EMAIL_URL))
DEFAULT_FROM_EMAIL = env.str("CITESIFT_FROM_EMAIL", default="") or "citesift@localhost"
EMAIL_TIMEOUT = 10

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
        "img-src": ["'self'", "data:"],
        "object-src": ["'none'"],
    }
}

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "django.contrib.humanize.templatetags.humanize",
                "citesift.accounts.templatetags.idempotency",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "citesift.jobs.heartbeats.get_worker_status_context",
                "citesift.accounts.reset_mail.get_failure_count_context",
            ],
        },
    }
]
FORM_RENDERER = "citesift_site.form_renderer.FormRenderer"
MESSAGE_TAGS = {message_levels.ERROR: "bad", message_levels.SUCCESS: "good"}
STATIC_URL = "/static/"
STATICFILES_DIRS = [
    ASSETS_DIR / "static",
    ("plotly", str(distribution("plotly").locate_file("plotly/package_data"))),
]
WHITENOISE_USE_FINDERS = True
MEDIA_ROOT = DATA_DIR / "uploads"
STORAGES = {
    "default": {"BACKEND": "citesift_site.storage.UploadStorage"},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
FILE_UPLOAD_PERMISSIONS = 0o600
DATA_UPLOAD_MAX_NUMBER_FILES = 500
REVIEW_QUOTA_MEGABYTES = int(env.str("CITESIFT_REVIEW_QUOTA_MB", default="") or 5000)

LANGUAGE_CODE = "en-gb"
USE_I18N = False
TIME_ZONE = env.str("CITESIFT_TIME_ZONE", default="") or "UTC"

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        "waitress.queue": {"level": "ERROR"},
    },
}

SERVICES = ServiceSettings(
    eutils_url=env.str("CITESIFT_EUTILS_URL", default="") or ServiceSettings.eutils_url,
    registry_url=env.str("CITESIFT_REGISTRY_URL", default="") or ServiceSettings.registry_url,
)
