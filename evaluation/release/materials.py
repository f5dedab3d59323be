"""What it takes to run the study again: its rules and bots, all that participants read, and their checks."""

from collections.abc import Iterator
from typing import Any

from evaluation.formats.dataset import MANIFEST, VERSION
from evaluation.release.facts import Facts, document, fenced, plain

_TEXTS = ("consent", "instructions", "lesson")
_CHECK_FILES = {"onboarding": "checks/test.json", "gold": "checks/gold.json"}


def materials(facts: Facts) -> Iterator[tuple[str, str | dict[str, Any]]]:
    """Each file's path, and its text or its JSON."""
    mark = {"simulated": facts.simulated}
    campaign = {"release_format": VERSION, **facts.report["campaign"], "kind": facts.kind, **mark}
    yield MANIFEST, {**campaign, **facts.progress, "rules": facts.rules, "bots": facts.bots}
    for version, content in facts.wordings.items():
        about = {"version": version, **mark, "named_by_labels": version in facts.tally.versions}
        yield f"instructions/{version}.json", about | content
        yield f"instructions/{version}.md", _readable(facts, version, content)
    for purpose, items in facts.checks.items():
        origin = "built into Turnmark, and model-written" if facts.rules[purpose] == "default" else "the authors' own"
        yield _CHECK_FILES[purpose], {**mark, "origin": origin, "items": items}


def _readable(facts: Facts, version: str, content: dict[str, Any]) -> str:
    texts = [name for name in _TEXTS if name != "lesson" or content["task"]["has_test"]]
    origins = {True: "Written by the authors.", False: "Built into Turnmark, and model-written."}
    questions = [" ".join(filter(None, [each["text"], each.get("hint")])) for each in content["questions"]]
    return document(
        f"# Instructions, version {version}",
        *facts.banner,
        "" if version in facts.tally.versions else "No label in this dataset was given under this version.",
        f"Language: {plain(content['language'])}. Each text is given as its exact Markdown. {version}.json also has "
        "the terms on the consent page, and the page's other phrases.",
        *(
            block
            for name in texts
            for block in (f"## {name.capitalize()}", origins[name in content["own_texts"]], fenced(content[name]))
        ),
        "## Questions",
        "\n".join(f"- {plain(question)}" for question in questions),
    )
