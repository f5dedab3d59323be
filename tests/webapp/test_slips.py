"""A typing slip in a campaign file names its field, and suggests the nearest right one."""

import pytest

from evaluation.records import InputError
from webapp.documents import parse_document
from webapp.spec import CampaignSpec, validated

BASE = {"slug": "s", "contexts": "c.jsonl", "bots": [{"kind": "generic"}]}


def spec(text):
    return validated(CampaignSpec, BASE | parse_document(text.encode(), "campaign.yaml"))


@pytest.mark.parametrize(
    ("text", "field", "meant"),
    [
        ("Raters: 3", "Raters", "raters"),
        ("hold minutes: 3", "hold...", "hold_minutes"),
        ("kind: interactve", "kind", "interactive"),
        ("vote_rule: dawid-skene", "vote_rule", "dawid_skene"),
        ("marketplace: prolifc", "marketplace", "prolific"),
        ("onboarding: defualt", "onboarding", "default"),
        ("bots: [{kind: transformer, model: m}]", "bots[0].kind", "transformers"),
        ("bots: [{knid: generic}]", "bots[0].knid", "kind"),
        ("bots: [{kind: meena, model: m, decoding: gready}]", "bots[0].decoding", "greedy"),
        (
            "bots: [{kind: meena, model: m, safety: {model: m, label: x, treshold: 1}}]",
            "bots[0].safety.treshold",
            "threshold",
        ),
        ("bots: [{kind: generic, perplexity: {value: 3, per: words}}]", "bots[0].perplexity.per", "word"),
        ("stop_early: {margn: 3}", "stop_early.margn", "margin"),
        ("bot_turns: {mni: 3}", "bot_turns.mni", "min"),
        ("questions: [overal]", "questions[0]", "overall"),
        ("questions: [{name: a, text: b, hnit: c}]", "questions[0].hnit", "hint"),
        ("questions: [{name: a, text: b, type: yes/no}]", "questions[0].type", "yes_no"),
        ("questions: [{name: a, text: b, only_if: sensable}]", "questions", "sensible"),
        ("judge: {model: m, revison: main}", "judge.revison", "revision"),
        ("judge: {model: m, ulr: x}", "judge.ulr", "url"),
        ("judge: {model: m, kind: open-ai}", "judge.kind", "openai"),
        ("scorers: {flowscor: m}", "scorers.flowscor", "flowscore"),
        ("metrics: [lenght]", "metrics[0]", "length"),
    ],
)
def test_a_slip_at_any_level_gets_the_nearest_right_word(text, field, meant):
    with pytest.raises(InputError) as caught:
        spec(text)
    (line,) = str(caught.value).splitlines()
    assert line.startswith(f"{field}: ") and line.endswith(f"; did you mean {meant}?")


def test_a_section_is_not_offered_another_level_s_field():
    with pytest.raises(InputError, match=r"^bot_turns\.rater: unknown field$"):
        spec("bot_turns: {rater: 3}")


def test_fixed_words_work_in_any_letter_case_and_other_text_keeps_its_own():
    text = """
        kind: Interactive
        contexts: null
        reply_delay: AUTO
        stop_early: TRUE
        bots: [{kind: Transformers, model: m, decoding: Greedy}]
        judge: {kind: Transformers, model: m}
        questions: [Overall, {name: a, text: b, type: Scale, about: Conversation}]
        metrics: [FlowScore]
        scorers: {Fluency: m}
    """
    assert spec(text) == spec(text.lower())
    assert spec("bots: [{kind: Generic, name: Generic}]").bots[0].name == "Generic"
