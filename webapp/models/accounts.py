import hashlib

from django.conf import settings
from django.db import models


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


class ApiToken(models.Model):
    researcher = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="tokens")
    digest = models.CharField(max_length=64, unique=True)
    hint = models.CharField(max_length=8)  # the token's start, to tell tokens apart
    created_at = models.DateTimeField(auto_now_add=True)
