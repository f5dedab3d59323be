"""README.md, as the Hugging Face hub and `datasets.load_dataset` read it."""

import re
from typing import Any

import yaml

from evaluation.release import design
from evaluation.release.facts import Facts, document, fenced, grid, plain
from evaluation.release.tables import SCHEMAS, about
from evaluation.render import latex_escaped
from evaluation.tables import Table, report_tables, summary

# The hub refuses a card whose licence is not on its list.
_HUB_LICENSES = re.compile(
    r"mit|apache-2\.0|bsd-[23]-clause|cc0-1\.0|cc-by(-nc)?(-sa|-nd)?-4\.0|odc-by|odbl|pddl|cdla-(sharing-1|permissive-[12])\.0"
)
_FILES = {
    "data/": "The tables, each as JSON Lines and as Parquet",
    "report.html, report.json": "Scores with 95% intervals, differences, agreement and correlations",
    "campaign.json": "The campaign's rules, its questions and the bots' settings",
    "instructions/": "All that participants read, in each version",
    "checks/": "The test and gold items, which count in no score",
    "datasheet.md": "A Human Evaluation Datasheet",
    "croissant.json": "Croissant metadata, with checksums",
}
_PROTOCOLS = {
    "static": "Participants judged fixed replies, one at a time, without being told which bot wrote them.",
    "interactive": "Participants chatted with bots whose names they were not told, and judged each reply as it came.",
    "pairwise": "Participants saw two replies or chats side by side, in random order and without the bots' names, and "
    "picked the better one or a tie.",
}


def _hub_license(facts: Facts) -> str | None:
    name = re.sub(r"\s+", "-", (facts.license or "").lower())
    return name if _HUB_LICENSES.fullmatch(name) else None


def citation(facts: Facts) -> str:
    def tex(text: str) -> str:
        return latex_escaped(text.translate({ord("{"): "(", ord("}"): ")"}))  # BibTeX counts even an escaped brace

    names = [f"{{{tex(name)}}}" if " and " in name.lower() else tex(name) for name in facts.authors]
    fields = {
        "title": f"{{{tex(facts.name)}}}",
        "author": " and ".join(names),
        "year": str(facts.made_on.year),
        "note": "Dataset of simulated labels" if facts.simulated else "Dataset",
    }
    lines = ",\n".join(f"  {name} = {{{value}}}" for name, value in fields.items() if value)
    return f"@misc{{{facts.report['campaign']['slug']},\n{lines}\n}}"


def card(facts: Facts, files: list[str]) -> str:
    present = [[f"`{name}`", what] for name, what in _FILES.items() if name[-1] != "/" or name in "".join(files)]
    tables = report_tables(facts.report)
    scores = [table for table in tables if table.key == "scores" or table.key.startswith(("rating", "pairwise"))]
    return document(
        f"---\n{yaml.safe_dump(_front_matter(facts), sort_keys=False)}---",
        f"# {plain(facts.name)}",
        *facts.banner,
        *map(plain, re.split(r"\n\s*\n", facts.description or "")),
        f"A chatbot evaluation, exported from Turnmark on {facts.made_on}. {facts.contents}",
        _origin(facts),
        *(note for part in (design.systems, design.amount, design.votes, design.judge) for note in part(facts)),
        fenced(_usage(facts), "python"),
        "## Results",
        summary(facts.report),
        *(block for table in scores for block in _table(table)),
        "Labels whose `excluded` is not null, or whose `source` is `model`, are left out of these. "
        "`turnmark import_ratings NAME FILE.zip` computes them again from this dataset.",
        "## Files",
        grid(["File", "Holds"], present),
        *(block for name in SCHEMAS for block in _columns(name)),
        "## Privacy",
        "Raters appear under pseudonyms. Email addresses, phone numbers and ids that were found in the texts are "
        "replaced with `[email]`, `[phone]` and `[id]`, and whatever the authors redacted with `[removed]`. "
        f"Messages with a mask: {facts.tally.masked_messages:,}. Raters saw the texts unmasked, and automatic metrics "
        "were computed on those. Masking is automatic and can miss things, and it does not look for names.",
        *(["## Authors", "; ".join(map(plain, facts.authors))] if facts.authors else []),
        "## Licence",
        plain(facts.license) if facts.license else "The authors have not stated one.",
        "## Citation",
        fenced(citation(facts), "bibtex"),
    )


def _filled(facts: Facts) -> list[str]:
    """`load_dataset` refuses a table with no rows, so such a one is not offered."""
    tally = facts.tally
    rows = {"labels": tally.sources.total() - tally.comparisons, "comparisons": tally.comparisons}
    rows |= {"conversations": tally.conversations, "bots": len(facts.bots)}
    return [name for name in SCHEMAS if rows[name]]


def _front_matter(facts: Facts) -> dict[str, Any]:
    configs = [
        {"config_name": name, "default": not place, "data_files": [{"split": "train", "path": f"data/{name}.parquet"}]}
        for place, name in enumerate(_filled(facts))
    ]
    return {
        "pretty_name": facts.name,
        **({"license": _hub_license(facts) or "other"} if facts.license else {}),
        "tags": ["dialogue", "evaluation", "turnmark", *(["simulated"] if facts.simulated else [])],
        "configs": configs,
    }


def _origin(facts: Facts) -> str:
    sentences = [_PROTOCOLS[facts.kind]] if facts.tally.participants and not facts.simulated else []
    if facts.tally.sources["import"]:
        sentences.append("Turnmark has no record of how the imported labels were collected, or by whom.")
    return " ".join(sentences)


def _usage(facts: Facts) -> str:
    lines = [f'{name} = load_dataset("path/to/this/folder", "{name}", split="train")' for name in _filled(facts)]
    return "\n".join(["from datasets import load_dataset", "", *lines])


def _table(table: Table) -> list[str]:
    rows = [[plain(f"{cell.text} ({cell.detail})" if cell.detail else cell.text) for cell in row] for row in table.rows]
    notes = " ".join(map(plain, table.notes))
    return [f"### {plain(table.title)}", grid([plain(column) for column in table.columns], rows), notes]


def _columns(name: str) -> list[str]:
    fields = [(field.name, field) for field in SCHEMAS[name]]
    if name == "conversations":
        fields += [(f"messages[].{part.name}", part) for part in SCHEMAS[name].field("messages").type.value_type]
    return [f"### {name.capitalize()}", grid(["Column", "Holds"], [[f"`{path}`", about(of)] for path, of in fields])]
