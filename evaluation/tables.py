"""The report as tables of text. Every format takes its numbers and its caveats from here."""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import ROUND_HALF_UP, Decimal
from functools import partial
from typing import Any

from evaluation import meena
from evaluation.intervals import ALPHA, MIN_UNITS, Estimate
from evaluation.report import Report
from evaluation.ssa import TARGETS

TITLES = {"sensibleness": "Sensibleness", "specificity": "Specificity", "ssa": "SSA"}
SIMULATED = "Simulated data: no person gave these labels."
TOO_LITTLE = "too little data"
FEW_BOTS = 10  # a correlation over fewer gets a warning
_CLUSTERS = {
    "static": "Static evaluation. The 95% intervals allow for new contexts and new raters.",
    "interactive": "Interactive evaluation. The 95% intervals allow for new participants and their chats.",
    "third-party": "Recorded chats. The 95% intervals allow for new chats and new raters.",
}


@dataclass(frozen=True)
class Cell:
    text: str
    detail: str = ""  # the interval, or why there is none


@dataclass(frozen=True)
class Table:
    key: str  # safe as an HTML id
    title: str
    columns: list[str]
    rows: list[list[Cell]]  # each starts with its name
    notes: list[str]


NO_VALUE = Cell("–")


def report_tables(report: Report, reference: bool = False) -> list[Table]:
    """The tables that have rows. Their text holds users' words, so escape it. `reference` adds the Meena paper's."""
    ratings = {f"rating-{number}": name for number, name in enumerate(rating_names(report), 1)}
    targets = {target: target for target in ("ssa", "sensibleness", "specificity")} | ratings
    tables = [
        _scores(report),
        *(_rating(report, key, name) for key, name in ratings.items()),
        *(_differences(report, key, target) for key, target in targets.items()),
        _agreement(report),
        _perplexity(report),
        _correlations(report),
        _mishaps(report),
    ]
    tables = [table for table in tables if table.rows]
    if report["simulated"]:
        tables = [replace(table, title=f"{table.title} (simulated data)") for table in tables]
    if reference and report["protocol"]:
        tables.insert(1, _reference(report["protocol"]))
    return tables


def summary(report: Report) -> str:
    """One line on how much data there is."""
    rated = max((sum(bot["rated"][name] for bot in report["bots"]) for name in rating_names(report)), default=0)
    counts = {"label": report["labels"], "rated conversation": rated}
    amounts = " and ".join(_counted(count, noun) for noun, count in counts.items() if count)
    if not amounts:
        return "No labels yet."
    if not report["raters"]:
        return f"{amounts}, from unknown raters."
    others = " and unknown others" if report["unknown_raters"] else ""
    return f"{amounts}, from {_counted(report['raters'], 'rater')}{others}."


def rating_names(report: Report) -> list[str]:
    return list(dict.fromkeys(name for bot in report["bots"] for name, value in bot["ratings"].items() if value))


def printable(text: str) -> str:
    """One line, without control codes or marks that reverse the text. Joiners stay, since some scripts need them."""
    return "".join(
        "\ufffd" if unicodedata.category(char) in ("Cc", "Cf", "Cs", "Cn") and char not in "\u200c\u200d" else char
        for char in " ".join(text.split())
    )


def fixed(number: float, places: int, shift: int = 0) -> str:
    """number * 10^shift, with halves rounded up as on paper, and with a true minus sign."""
    if abs(number) >= 1e9:
        return f"{number * 10**shift:.2e}".replace("-", "−")
    exact = Decimal(repr(number)).scaleb(shift).quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP)
    return f"{exact + 0:,f}".replace("-", "−")


def percent(share: float) -> str:
    return fixed(share, 1, shift=2)


def _signed(number: float, places: int, shift: int = 0) -> str:
    """Adds digits where it would round to 0, because which side of 0 an interval ends on is what readers look at."""
    while 0 < abs(number) * 10 ** (shift + places) < 0.5:
        places += 1
    return ("+" if number > 0 else "") + fixed(number, places, shift)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _cell(estimate: Estimate | None, show: Callable[[float], str], unit: str = "", why: str = TOO_LITTLE) -> Cell:
    if estimate is None:
        return NO_VALUE
    low, high = estimate["low"], estimate["high"]
    return Cell(show(estimate["value"]) + unit, why if low is None or high is None else f"{show(low)} to {show(high)}")


def _lacks_interval(rows: list[list[Cell]]) -> bool:
    return any(cell.detail == TOO_LITTLE for row in rows for cell in row)


def _scores(report: Report) -> Table:
    bots = report["bots"] if report["labels"] else []
    targets = [target for target in TARGETS if any(bot[target] for bot in bots)]
    rows = [
        [Cell(bot["name"]), Cell(f"{bot['turns']:,}"), *(_cell(bot[target], percent, "%") for target in targets)]
        for bot in bots
    ]
    notes = []
    if rows:
        notes = [f"Vote rule: {report['vote_rule']}.", _CLUSTERS[report["protocol"]]]
        if report["votes_per_reply"]["min"] != report["votes_per_reply"]["max"]:
            notes.append("Replies have unequal numbers of votes. That alone can move a score by several points.")
    gaps = [bot for bot in bots if bot["specific_missing"]]
    for bot in gaps:
        result = "Those raters count as abstaining." if bot["ssa"] else "So it has no specificity or SSA."
        notes.append(f'{bot["name"]} lacks "specific" on {_counted(bot["specific_missing"], "label")}. {result}')
    if rows and "ssa" not in targets and not gaps:
        notes.append('No label answers "specific", so there is no specificity or SSA.')
    if _lacks_interval(rows):
        notes.append(
            f"An interval needs at least {MIN_UNITS} contexts or chats, spread evenly over two raters or more."
        )
    return Table("scores", "Scores", ["Bot", "Turns", *(TITLES[target] for target in targets)], rows, notes)


def _rating(report: Report, key: str, name: str) -> Table:
    rows = [
        [Cell(bot["name"]), Cell(f"{bot['rated'][name]:,}"), _cell(bot["ratings"][name], partial(fixed, places=3))]
        for bot in report["bots"]
    ]
    notes = ["The mean over conversations of each one's mean rating, with a 95% interval."]
    if _lacks_interval(rows):
        notes.append(f"An interval needs {MIN_UNITS} conversations whose ratings vary, from two raters or more.")
    return Table(key, f"Rating: {name}", ["Bot", "Conversations", "Mean"], rows, notes)


def _differences(report: Report, key: str, target: str) -> Table:
    pairs = [pair for pair in report["comparisons"] if pair["target"] == target]
    is_score = target in TARGETS
    show = partial(_signed, places=1, shift=2) if is_score else partial(_signed, places=3)
    rows = [
        [Cell(f"{pair['a']} − {pair['b']}"), _cell(pair["difference"], show), _p_cell(pair["p"]), Cell(_verdict(pair))]
        for pair in pairs
    ]
    notes = ["The first bot minus the second" + (", in percentage points." if is_score else ".")]
    tests, paired = sum(pair["p"] is not None for pair in pairs), sum(pair["paired"] for pair in pairs)
    if tests > 1:
        notes.append(
            f"p and the verdict are corrected for these {tests} comparisons by Holm's method. Each 95% interval is for "
            "its pair alone, so it can exclude 0 where the verdict is not clear. Go by the verdict."
        )
    if paired:
        shared = "conversations" if not is_score else "raters" if report["protocol"] == "interactive" else "contexts"
        notes.append(f"Paired{'' if paired == len(pairs) else ' where possible'}, on the {shared} that two bots share.")
    columns = ["Bots", "Difference", "Corrected p" if tests > 1 else "p", "Verdict"]
    title = TITLES[target] if target == "ssa" else target
    return Table(f"differences-{key}", f"Differences in {title}", columns, rows, notes)


def _p_cell(p: float | None) -> Cell:
    if p is None:
        return NO_VALUE
    if p < 0.001:
        return Cell("<0.001")
    return Cell(f"<{ALPHA}" if p < ALPHA <= float(fixed(p, 3)) else fixed(p, 3))


def _verdict(pair: dict[str, Any]) -> str:
    if pair["p"] is None:
        return "Can't tell"
    if pair["p"] < ALPHA:
        return f"{pair['a' if pair['difference']['value'] > 0 else 'b']} is higher"
    return "Not clear after correction" if pair["p_raw"] < ALPHA else "No clear difference"


def _agreement(report: Report) -> Table:
    rows = [
        [
            Cell(question.capitalize()),
            Cell(percent(figures["pairs"]) + "%"),
            Cell("–", "all answers alike") if figures["alpha"] is None else Cell(fixed(figures["alpha"], 3)),
        ]
        for question, figures in report["agreement"].items()
        if figures["pairs"] is not None
    ]
    notes = ["Over replies with two votes or more. Krippendorff's alpha is 1 for full agreement and 0 for chance."]
    return Table("agreement", "Agreement between raters", ["Question", "Agreeing pairs", "Alpha"], rows, notes)


def _perplexity(report: Report) -> Table:
    bots, unit = [bot for bot in report["bots"] if bot["perplexity_source"]], report["perplexity_unit"]
    kinds = [("perplexity_per_token", "Per token", 1), ("perplexity_per_word", "Per word", 1)]
    kinds = [kind for kind in [*kinds, ("bits_per_byte", "Bits per byte", 3)] if _any_has(bots, kind[0])]
    rows, notes = [], [f"Lower is better. Bots are compared per {unit}."]
    for bot in bots:
        stated = bot["perplexity_source"] == "stated"
        why = "as stated" if stated else TOO_LITTLE
        cells = [_cell(bot["metrics"].get(key), partial(fixed, places=places), why=why) for key, _, places in kinds]
        rows.append([Cell(bot["name"]), *cells])
        if not bot["metrics"]["perplexity"]:
            reason = "A figure stated per token can't be compared with the others, so " if stated else ""
            notes.append(f"{reason}{bot['name']} has no perplexity per {unit} and is left out of the correlation.")
    sources = {bot["perplexity_source"] for bot in bots}
    if unit == "word" and _any_has(bots, "perplexity_per_token"):
        notes.append("Figures per token can't be compared across tokenizers.")
    if "measured" in sources:
        notes.append("Measured on the reference conversations; the 95% intervals allow for new ones.")
    if "stated" in sources:
        same = "text and tokenizer" if unit == "token" else "text"
        notes.append(f"Stated figures were measured elsewhere. They compare only if taken on the same {same}.")
    return Table("perplexity", "Perplexity", ["Bot", *(title for _, title, _ in kinds)], rows, notes)


def _any_has(bots: list[dict[str, Any]], metric: str) -> bool:
    return any(bot["metrics"].get(metric) for bot in bots)


def _correlations(report: Report) -> Table:
    show = partial(fixed, places=2)
    rows = []
    for row in report["correlations"]:
        cells = [Cell("–", TOO_LITTLE if row["n"] < 3 else "no variation")] * 3
        if row["pearson"]:
            cells = [_cell(row["pearson"], show), _cell(row["spearman"], show), Cell(show(row["r2"]))]
        rows.append([Cell(TITLES.get(row["target"], row["target"])), Cell(str(row["n"])), *cells])
    notes = ["Each bot is one point. A negative correlation means that lower perplexity goes with higher scores."]
    fewest = min((row["n"] for row in report["correlations"]), default=0)
    if fewest <= 3:
        notes.append("Three bots or fewer make no trustworthy correlation: chance alone often gives one near 1 or −1.")
    elif fewest < FEW_BOTS:
        notes.append(f"With only {fewest} bots, a correlation is rough and its 95% interval is approximate.")
    title = f"Correlation with perplexity per {report['perplexity_unit']}"
    return Table("correlations", title, ["Score", "Bots", "Pearson", "Spearman", "R²"], rows, notes)


def _mishaps(report: Report) -> Table:
    bots = report["bots"]
    columns = {"failures": "Failures", "cut_off": "Cut off"}
    notes = ["A failure is a reply that never came, after every retry. A cut-off reply hit the token limit."]
    if any(bot["chats"] or bot["abandoned"] for bot in bots):
        columns = {"chats": "Chats", "abandoned": "Abandoned", **columns}
        notes.append("Labels from abandoned chats count: people leave bad bots, and dropping those would flatter them.")
    shown = any(bot[key] for bot in bots for key in columns)
    rows = [[Cell(bot["name"]), *(Cell(f"{bot[key]:,}") for key in columns)] for bot in bots if shown]
    return Table("mishaps", "Unfinished chats and replies", ["Bot", *columns.values()], rows, notes)


def _reference(protocol: str) -> Table:
    evaluation, systems = meena.published(protocol)
    rows = [[Cell(name), *(Cell(f"{figure}%") for figure in figures)] for name, *figures in systems]
    notes = [f"Published by {meena.CITATION}, not measured here. Other raters and conversations: a rough guide only."]
    return Table("reference", f"The Meena paper's {evaluation} scores", ["System", *TITLES.values()], rows, notes)
