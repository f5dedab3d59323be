"""All settings. What an operator can change comes from the environment: see docs/operating.md."""

import atexit
import gc
import re
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured
from django.utils.csp import CSP
from platformdirs import user_data_dir

from webapp.home import stored_secret

env = environ.Env()

# At the default, collections over the libraries' many objects take a third of an export's time.
gc.set_threshold(50_000)
atexit.register(gc.freeze)  # and the last one, as the process ends, a third of a short command's

HOME = Path(env.str("TURNMARK_HOME", "") or user_data_dir("turnmark")).expanduser().resolve()
try:
    HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
except OSError as error:
    raise ImproperlyConfigured(f"TURNMARK_HOME must be a folder that can be made, and {HOME} is not.") from error
SECRET_KEY = env.str("TURNMARK_SECRET_KEY", "") or stored_secret(HOME)
REDIS_URL = env.str("REDIS_URL", "")
if REDIS_URL and not REDIS_URL.startswith(("redis://", "rediss://")):
    raise ImproperlyConfigured("REDIS_URL must look like redis://host:6379/0.")
EMBEDDED = not REDIS_URL
MODELS_FOLDER = Path(env.str("TURNMARK_MODELS", "") or HOME / "models").expanduser().resolve()
PRIVATE_BOT_HOSTS = [host.strip().lower() for host in env.list("TURNMARK_PRIVATE_BOT_HOSTS", default=[])]
PROLIFIC_URL = (env.str("TURNMARK_PROLIFIC_URL", "").strip() or "https://api.prolific.com/api/v1").rstrip("/") + "/"
if not re.fullmatch(r"(https://[a-z0-9.-]+|http://(127\.0\.0\.1|localhost|\[::1\]))(:\d+)?/[\w/.-]*", PROLIFIC_URL):
    raise ImproperlyConfigured("TURNMARK_PROLIFIC_URL must look like https://host/api/v1/, with http only on loopback.")

try:
    JOINS_A_MINUTE = int(env.str("TURNMARK_JOINS_A_MINUTE", "") or 1200)
except ValueError:
    raise ImproperlyConfigured("TURNMARK_JOINS_A_MINUTE must be a whole number.") from None

PUBLIC_URL = env.str("TURNMARK_URL", "").strip().rstrip("/").lower()
IS_HTTPS = PUBLIC_URL.startswith("https://")
ALLOWED_HOSTS = ["*"]
if PUBLIC_URL:
    PUBLIC_URL = PUBLIC_URL.removesuffix(":443" if IS_HTTPS else ":80")  # as a browser writes an origin
    if not (_url := re.fullmatch(r"https?://(([a-z0-9.-]+|\[[0-9a-f:]+\])(:\d+)?)", PUBLIC_URL)):
        raise ImproperlyConfigured("TURNMARK_URL must look like https://study.example.org, with no path.")
    SECURE_SSL_HOST = _url[1]
    ALLOWED_HOSTS = [_url[2], "127.0.0.1", "localhost", "[::1]"]
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = IS_HTTPS
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if IS_HTTPS else 0
# HSTS for subdomains, and preloading it, would bind a lab's other sites.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

DATABASES: dict[str, Any] = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": HOME / "turnmark.sqlite3"}}
if _database_url := env.str("DATABASE_URL", ""):
    if urlsplit(_database_url).scheme not in ("postgres", "postgresql", "sqlite"):
        raise ImproperlyConfigured("DATABASE_URL must look like postgres://user:password@host/name.")
    DATABASES["default"] = env.db_url_config(_database_url)
DATABASES["default"] |= {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    DATABASES["default"]["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 60,
        # A rollback journal, because WAL can corrupt before SQLite 3.51.3 and fails on network folders.
        "init_command": "PRAGMA journal_mode=PERSIST; PRAGMA synchronous=FULL; PRAGMA journal_size_limit=4000000",
    }
else:
    # Without these, a database machine that vanishes holds every thread for many minutes.
    _patience = {"connect_timeout": 5, "keepalives_idle": 10, "keepalives_interval": 5, "tcp_user_timeout": 20_000}
    DATABASES["default"]["OPTIONS"] = _patience | DATABASES["default"].get("OPTIONS", {})
CACHES = {"default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache", "OPTIONS": {"MAX_ENTRIES": 50_000}}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

CELERY_BROKER_URL = REDIS_URL or "memory://localhost/"
_impatience = {"socket_connect_timeout": 2, "socket_timeout": 5, "max_retries": 0}  # send_job does the retrying
CELERY_BROKER_TRANSPORT_OPTIONS = {"polling_interval": 0.01} if EMBEDDED else _impatience
CHANNEL_LAYERS: dict[str, Any] = {
    "default": {"BACKEND": "channels.layers.InMemoryChannelLayer"}
    if EMBEDDED
    else {"BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer", "CONFIG": {"hosts": [REDIS_URL]}}
}

# A wheel carries templates/ and static/ inside the package; a checkout has them beside it.
_package = Path(__file__).parent
_assets = _package if (_package / "templates").is_dir() else _package.parent
STATIC_FOLDER = _assets / "static"
STATIC_URL = "/static/"

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "axes",
    "drf_spectacular",
    "webapp",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
    "webapp.outages.OutageMiddleware",
]
ROOT_URLCONF = "webapp.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_assets / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
            ]
        },
    }
]
TIME_ZONE = "UTC"

AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "sign-in"
LOGIN_REDIRECT_URL = "campaigns"
PASSWORD_RESET_TIMEOUT = 24 * 3600  # how long a sign-in link lasts
SESSION_COOKIE_NAME = "turnmark_session"
AXES_FAILURE_LIMIT = 10
AXES_COOLOFF_TIME = 0.25
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_RESET_ON_SUCCESS = True
AXES_DISABLE_ACCESS_LOG = True

SECURE_CSP: dict[str, list[str]] = {
    "default-src": [CSP.SELF],
    "img-src": [CSP.SELF, "data:"],
    "base-uri": [CSP.NONE],
    "form-action": [CSP.SELF],
    "frame-ancestors": [CSP.NONE],
}
MAX_UPLOAD_BYTES = DATA_UPLOAD_MAX_MEMORY_SIZE = 256 * 2**20
MAX_BODY_BYTES = 64 * 2**10  # everywhere but the researcher's campaign calls

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "webapp.api.authentication.ResearcherToken",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_PARSER_CLASSES": ["webapp.api.parsers.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "webapp.api.parsers.AlwaysAnswer",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "webapp.api.errors.as_response",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Turnmark",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "SERVE_INCLUDE_SCHEMA": False,
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "/static/icon.svg",
    "SWAGGER_UI_SETTINGS": {"validatorUrl": None},
    "POSTPROCESSING_HOOKS": [],
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {"class": "webapp.logs.Discreet", "format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}
    },
    "filters": {"once": {"()": "webapp.logs.WithoutRepeats"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain", "filters": ["once"]}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},
        "django.security.DisallowedHost": {"level": "CRITICAL"},  # scanners, each with a traceback
        "axes": {"level": "ERROR"},
    },
}
