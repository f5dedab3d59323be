from django.db import models

from webapp.models.campaigns import Bot


class Judge(models.Model):
    """The model that the `judge` metric asks. It has a table of its own, so that no query of bots meets it."""

    campaign = models.OneToOneField("Campaign", models.CASCADE, related_name="judge")
    spec = models.JSONField()
    sealed_key = models.TextField(default="")
    by_operator = models.BooleanField(default=False)

    KEPT = ("spec", "sealed_key", "by_operator")

    def as_bot(self) -> Bot:
        """Never saved. Its key, and what it may reach, follow the same rules as a bot's."""
        return Bot(name="judge", **{name: getattr(self, name) for name in self.KEPT})

    @classmethod
    def keep(cls, campaign_id: int, bot: Bot) -> Judge:
        fields = {name: getattr(bot, name) for name in cls.KEPT}
        return cls.objects.update_or_create(campaign_id=campaign_id, defaults=fields)[0]
