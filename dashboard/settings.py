"""Every setting, read from the environment. docs/settings.md lists the variables."""

from pathlib import Path
from urllib.parse import urlsplit

from dashboard import environment

BASE_DIR = Path(__file__).resolve().parent.parent
DATA_DIR = environment.data_dir()
DEMO = environment.text("DEMO") == "1"
LIMITS = environment.limits()
RETENTION_DAYS = environment.number("RETENTION_DAYS", 0, least=0)  # 0 keeps everything
RATE_LIMIT = environment.number("LIMIT_RATE", 50_000)  # events a second, for each token in each process
DATA_UPLOAD_MAX_MEMORY_SIZE = LIMITS.bytes
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_000  # Each ticked artifact or warning is a field.

DATABASES = {"default": environment.database(DATA_DIR)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# The pubsub layer, because the core one silently drops messages and expires groups.
REDIS_URL = environment.url("REDIS_URL", "redis", "rediss", "unix")
CHANNEL_LAYERS = {
    "default": {
        "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
        "CONFIG": {"hosts": [{"address": REDIS_URL, "socket_connect_timeout": 2}], "prefix": "taskwake"},
    }
    if REDIS_URL
    else {"BACKEND": "channels.layers.InMemoryChannelLayer"}
}

DEBUG = False
SECRET_FILE = None if environment.text("SECRET_KEY") else DATA_DIR / "secret"
SECRET_KEY = environment.secret(SECRET_FILE) if SECRET_FILE else environment.text("SECRET_KEY")
SECRET_KEY_FALLBACKS = environment.old_secrets(SECRET_FILE)
PUBLIC_URL = environment.public_url()
TRACE_URL = environment.trace_url()
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", *environment.words("ALLOWED_HOSTS")]
if PUBLIC_URL:
    _host = urlsplit(PUBLIC_URL).hostname or ""
    ALLOWED_HOSTS.append(f"[{_host}]" if ":" in _host else _host)
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]

# Taskwake speaks no TLS itself, so an https address means that a proxy stands in front.
BEHIND_TLS = PUBLIC_URL.startswith("https://")
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = BEHIND_TLS
if BEHIND_TLS:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    # HSTS for subdomains, and preloading, bind a whole domain. That is for its owner to decide.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
SESSION_COOKIE_NAME = "taskwake_session"  # All ports of localhost share their cookies.
LOGIN_URL = "/login"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
OIDC = {
    name: environment.text(f"OIDC_{name.upper()}")
    for name in ("issuer", "client_id", "client_secret", "scopes", "groups_claim", "roles")
}

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django_htmx",
    "ninja",
    "tasks",
    "dashboard",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "dashboard.csp.ContentSecurityPolicy",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",  # checks the Host of every request
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
]
ROOT_URLCONF = "dashboard.urls"
APPEND_SLASH = False
TEMPLATES = [
    {
        "BACKEND": "dashboard.templating.Templates",
        "DIRS": [BASE_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [BASE_DIR / "static"]
WHITENOISE_USE_FINDERS = True  # There is no collectstatic step.
TIME_ZONE = "UTC"
USE_I18N = False

LOG_LEVEL = environment.choice("LOG_LEVEL", "info", "debug", "warning", "error").upper()
LOG_FORMAT = environment.choice("LOG_FORMAT", "text", "json")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "safe": {
            "()": "dashboard.logs.Formatter",
            "as_json": LOG_FORMAT == "json",
        }
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "safe"}},
    # Libraries stay at WARNING: below it they log URLs, headers and queries.
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        "channels_redis": {"level": "CRITICAL"},  # A traceback a second while Redis is away. The relay says it once.
        "dashboard": {"level": LOG_LEVEL},
        "tasks": {"level": LOG_LEVEL},
    },
}
