"""What a campaign's participants read."""

from functools import lru_cache
from typing import Any

from django.db.models import Count
from django.db.models.fields.json import KT

from webapp.models import Campaign, Wording
from webapp.queries.instructions import estimated_minutes, task_size
from webapp.questions import BETTER, OVERALL, SSA_QUESTIONS, Question
from webapp.wording.languages import TEXTS, built_in

Content = dict[str, Any]


def version_of(campaign_id: int, version: str) -> Wording:
    return Wording.objects.get(campaign=campaign_id, version=version)


def versions_of(campaign: Campaign) -> list[dict[str, Any]]:
    """Newest first, each with the number of people who joined under it."""
    joined = dict(campaign.participants.values_list("wording").annotate(Count("pk")).order_by())
    rows = campaign.wordings.order_by("-pk").values("version", "created_at", language=KT("content__language"))
    return [{**row, "participants": joined.get(row["version"], 0)} for row in rows]


def stored_content(campaign_id: int, version: str) -> Content | None:
    return Wording.objects.filter(campaign=campaign_id, version=version).values_list("content", flat=True).first()


def current_content(campaign: Campaign) -> Content:
    return stored_content(campaign.pk, campaign.wording) or composed(campaign, {})


@lru_cache(maxsize=256)
def greeting_of(campaign_id: int, version: str) -> str:
    """The turn that opens a live chat. The bot reads it too, so it sets the language."""
    phrases = built_in("en")["phrases"] | (stored_content(campaign_id, version) or {}).get("phrases", {})
    return str(phrases["greeting"])


@lru_cache(maxsize=256)
def promised_pay(campaign_id: int, version: str) -> str | None:
    pay = version_of(campaign_id, version).content["task"]["pay"]
    return pay and pay["amount"]


def own_texts(campaign: Campaign) -> dict[str, Any]:
    """What the researcher wrote, as `revise` takes it."""
    content = stored_content(campaign.pk, campaign.wording)
    if content is None:
        return {}
    phrases = {key: content["phrases"][key] for key in content["own_phrases"]}
    return {name: content[name] for name in content["own_texts"]} | ({"phrases": phrases} if phrases else {})


def composed(campaign: Campaign, own: dict[str, Any], language: str | None = None) -> Content:
    """A version's content. It holds only what is shown, so that other rules make no new version."""
    language = language or campaign.rules.language
    usual = built_in(language, campaign.is_pairwise)
    texts = {name: own.get(name) or usual[name] for name in TEXTS}
    phrases = {key: (own.get("phrases") or {}).get(key, phrase) for key, phrase in usual["phrases"].items()}
    task = _task(campaign)
    questions = [BETTER] if campaign.is_pairwise else [*SSA_QUESTIONS, *campaign.rules.questions]
    return {
        "language": language,
        **texts,
        "phrases": phrases,
        "questions": [_translated(question, phrases) for question in questions],
        "task": task,
        "terms": [{"text": phrases[key], "values": values} for key, values in _terms(task).items()],
        "own_texts": [name for name in TEXTS if texts[name] != usual[name]],
        "own_phrases": sorted(key for key in phrases if phrases[key] != usual["phrases"][key]),
    }


def _task(campaign: Campaign) -> dict[str, Any]:
    rules = campaign.rules
    chats = {"chats": rules.conversations_per_participant, "bot_turns": rules.bot_turns.model_dump()}
    return {
        **(chats if campaign.is_interactive else {"items": task_size(campaign)}),
        "has_pairs": campaign.is_pairwise,
        "has_writing": campaign.bots.filter(spec__kind="human").exists(),
        "minutes": estimated_minutes(campaign),
        "pay": {"amount": rules.pay, "currency": rules.currency} if rules.pay and float(rules.pay) else None,
        "has_test": rules.onboarding != "none",
        "has_checks": rules.gold != "none",
    }


def _terms(task: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """What the consent page states whatever its text: each phrase, with the values of its placeholders."""
    is_chat, pay = "chats" in task, task["pay"]
    terms = {
        "terms_chats": {"count": task["chats"]} if is_chat else None,
        "terms_pairs" if task["has_pairs"] else "terms_items": None if is_chat else {"count": task["items"]},
        "terms_partner" if is_chat else "terms_writing": {} if task["has_writing"] else None,
        "terms_time": {"count": task["minutes"]},
        "terms_pay": {"pay": pay} if pay else None,
        "terms_leaving" if pay else "terms_leaving_no_amount": {},
        "terms_test": {} if task["has_test"] else None,
        "terms_checks": {} if task["has_checks"] else None,
        "terms_messages": {} if is_chat else None,
    }
    return {key: values for key, values in terms.items() if values is not None}


def _translated(question: Question, phrases: dict[str, Any]) -> dict[str, Any]:
    """A researcher's own questions are in their language already."""
    shown = question.shown() | {"about": question.about}
    if question not in (*SSA_QUESTIONS, OVERALL, BETTER):
        return shown
    keys = {part: f"{question.name}_{part}" for part in ("hint", "low", "high") if part in shown}
    return shown | {part: phrases[key] for part, key in (keys | {"text": f"{question.name}_question"}).items()}
