import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import BaseModel, ValidationError

import bots
from bots import specs
from evaluation.records import InputError

LOCAL = {"kind": "transformers", "model": "m"}
HOSTED = {"kind": "openai", "url": "http://127.0.0.1/v1", "model": "m"}


def test_the_defaults_are_the_papers_for_a_local_model_and_neutral_for_a_server():
    local, hosted = specs.parse(LOCAL), specs.parse(HOSTED)
    assert (local.samples, local.temperature, local.top_k, local.repetition_filter) == (20, 0.88, None, True)
    assert (hosted.samples, hosted.temperature, hosted.repetition_filter) == (1, None, False)
    assert (local.concurrency, hosted.concurrency) == (32, 8)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({}, "kind: is required"),
        ("generic", "should be a mapping of names to values"),
        (
            {"kind": "gpt"},
            "kind: should be one of 'transformers', 'openai', 'generic', 'recorded', 'human', 'dialoflow', "
            "'meena', 'skt', 'sc-seq2seq', 'bert-sl'",
        ),
        ({**LOCAL, "temprature": 1}, "temprature: unknown field; did you mean temperature?"),
        ({**LOCAL, "samples": 0}, "samples: should be greater than or equal to 1"),
        ({**LOCAL, "temperature": float("nan")}, "temperature: should be a finite number"),
        ({**LOCAL, "safety": {}}, "safety.model: is required\nsafety.label: is required"),
        ({**HOSTED, "url": "127.0.0.1:80"}, "url: should be an http:// or https:// address"),
        ({**HOSTED, "key": "a", "key_env": "B"}, "give key or key_env, not both"),
        (
            {"kind": "recorded", "replies": [{"messages": [{"role": "user", "content": "a"}]}]},
            "replies[0].messages: should end with the assistant's reply",
        ),
    ],
)
def test_each_fault_gets_one_plain_line(entry, message):
    with pytest.raises(InputError) as caught:
        specs.parse(entry)
    assert str(caught.value) == message


@pytest.mark.parametrize(
    "mistake",
    [
        {"api_key": "secret"},
        {"key": "secret é"},
        {"key": ["secret"]},
        {"key:secret": None},
        {"key_env": "sk-secret"},
        {"key_env": "hf_secret"},
        {"kind": "secret"},
        {"url": "http://me:secret@127.0.0.1/"},
    ],
)
def test_no_message_repeats_what_may_be_a_key(mistake):
    with pytest.raises(InputError) as caught:
        bots.load(HOSTED | mistake)
    assert "secret" not in str(caught.value)


def test_a_key_is_left_out_of_the_repr():
    assert "secret" not in repr(specs.parse({**HOSTED, "key": "secret"}))


def test_faults_in_a_file_that_lists_bots_are_described_too():
    class Campaign(BaseModel, extra="forbid"):
        raters: int = 5
        bots: list[specs.BotSpec]

    with pytest.raises(ValidationError) as caught:
        Campaign(rater=3, bots=[LOCAL, {**LOCAL, "topk": 3}])
    assert specs.describe(caught.value, Campaign.model_fields).splitlines() == [
        "bots[1].topk: unknown field; did you mean top_k?",
        "rater: unknown field; did you mean raters?",
    ]


def test_every_setting_has_help_and_is_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs/bots.md").read_text(encoding="utf-8")
    fields = [item for spec in specs.KINDS.values() for item in spec.model_fields.items()]
    assert [name for name, field in fields if not field.description or f"`{name}`" not in manual] == []


def test_heavy_libraries_are_imported_only_by_the_kinds_that_need_them():
    script = f"""
import sys, bots, bots.specs
show = lambda: print(sorted(sys.modules.keys() & {{"torch", "transformers", "httpx2", "django"}}))
bots.load({{"kind": "generic"}}); show()
bots.load({HOSTED}); show()
"""
    output = subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parents[2], text=True)
    assert output.splitlines() == ["[]", "['httpx2']"]
