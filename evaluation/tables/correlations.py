"""How well each metric tracks one human score, and what the reader should hold that against."""

from functools import partial

from evaluation.metrics.catalogue import marked
from evaluation.report import Report
from evaluation.tables.cells import (
    FEW_BOTS,
    NO_VALUE,
    TITLES,
    TOO_LITTLE,
    Cell,
    Table,
    fixed,
    is_share,
    is_weighed,
    p_cell,
    signed,
    sortable_cell,
)
from evaluation.tracking import Row

_COLUMNS = ["Pearson", "Spearman", "R²", "Ceiling", "Baselines", "Lead", "Verdict"]
_SIGNS = {1: "+ is good", -1: "− is good", None: "either sign"}
_CEILING_SLACK = 0.1
_two = partial(fixed, places=2)


def correlations(report: Report, key: str, target: str, level: str | None = None) -> Table:
    """A row for each level and metric, or only for those at `level`."""
    rows = [row for row in report["correlations"] if row["target"] == target and not row["repeats_turns"]]
    rows = [row for row in rows if level in (None, row["level"])]
    title = f"Correlation with {TITLES[target] if target == 'ssa' else target}" + (f", per {level}" if level else "")
    return Table(
        f"correlations-{key}",
        title,
        ["Metric", "n" if level else "Level", *_COLUMNS],
        [_cells(row, with_level=not level) for row in rows],
        [*_findings(rows), *_caveats(report, rows), *_legend(rows)],
        sortable=True,
        plots=[(row["metric"], target, row["level"]) for row in rows],
    )


def _cells(row: Row, with_level: bool) -> list[Cell]:
    name = Cell(marked(row["metric"]), "baseline" if row["is_baseline"] else _SIGNS[row["good_sign"]])
    size = Cell(row["level"], f"n = {row['n']:,}") if with_level else Cell(f"{row['n']:,}", sort=row["n"])
    if not row["pearson"]:
        return [name, size, Cell("–", TOO_LITTLE if row["n"] < 3 else "no variation"), *[NO_VALUE] * 6]
    return [
        name,
        size,
        *(sortable_cell(row[kind], _two, why="no interval") for kind in ("pearson", "spearman")),
        Cell(_two(row["r2"]), sort=row["r2"]),
        _ceiling(row),
        _baselines(row),
        sortable_cell(row["lead"] and row["lead"]["difference"], partial(signed, places=2), why="no interval"),
        _verdict(row),
    ]


def _is_ceiling_unclear(row: Row) -> bool:
    """Where scores differ little more than raters do, the estimate is so rough that it can fall far too low."""
    return (
        bool(row["pearson"])
        and row["ceiling"] is not None
        and (row["ceiling"] == 0 or row["ceiling"] < abs(row["pearson"]["value"]) - _CEILING_SLACK)
    )


def _ceiling(row: Row) -> Cell:
    if _is_ceiling_unclear(row):
        return Cell("–", "lost in noise")
    return NO_VALUE if row["ceiling"] is None else Cell(_two(row["ceiling"]), sort=row["ceiling"])


def _baselines(row: Row) -> Cell:
    if not row["lead"]:
        return NO_VALUE
    rhos = {each["metric"]: each["spearman"]["value"] for each in row["baselines"]}
    texts = {name: f"{name} {_two(rho)}" for name, rho in rhos.items()}
    best = row["lead"]["baseline"]
    return Cell(texts.pop(best), ", ".join(texts.values()), sort=abs(rhos[best]))


def _verdict(row: Row) -> Cell:
    lead, rho = row["lead"], row["spearman"]
    if row["is_baseline"]:
        return NO_VALUE
    unclear = rho["low"] is None or rho["low"] <= 0 <= rho["high"]
    if row["right_way"] is False:
        return Cell("Wrong way", "may be chance" if unclear else "", sort=0)
    if not lead and row["right_way"]:
        return Cell("Right way", "may be chance" if unclear else "", sort=2)
    if not lead:
        return NO_VALUE
    if lead["difference"]["value"] <= 0:
        return Cell("No better", sort=1)
    if lead["p"] is None:
        return Cell("Can't tell", sort=2)
    p = p_cell(lead["p"]).text
    detail = f"p < {p[1:]}" if p.startswith("<") else f"p = {p}"
    return Cell("Beats them", detail, sort=4) if lead["beats"] else Cell("Not clear", detail, sort=3)


def _findings(rows: list[Row]) -> list[str]:
    """For each level, in words, which metrics beat the baselines and which do no better."""
    notes = []
    for level in dict.fromkeys(row["level"] for row in rows):
        tried = [row for row in rows if row["level"] == level and row["pearson"] and not row["is_baseline"]]
        compared = [row for row in tried if row["lead"]]
        winners = [row["metric"] for row in compared if row["lead"]["beats"]]
        sentences = []
        if winners:
            sentences.append(f"{_listed(winners)} clearly beat{'s' if len(winners) == 1 else ''} every baseline.")
        elif compared:
            sentences.append("no metric clearly beats the trivial baselines.")
        elif tried:
            sentences.append("there is no baseline that varies, so a trivial count might do as well.")
        behind = [row for row in compared if row["lead"]["difference"]["value"] <= 0 and row["right_way"] is not False]
        for baseline in dict.fromkeys(row["lead"]["baseline"] for row in behind):
            names = _listed([row["metric"] for row in behind if row["lead"]["baseline"] == baseline])
            sentences.append(f'The baseline "{baseline}" ranks the {level}s at least as well as {names}.')
        if wrong := [row["metric"] for row in tried if row["right_way"] is False]:
            sentences.append(f"The sign is wrong for {_listed(wrong)}.")
        if sentences:
            notes.append(f"Per {level}, {' '.join(sentences)}")
    return notes


def _caveats(report: Report, rows: list[Row]) -> list[str]:
    notes, weighed = [], bool(rows) and is_weighed(report, rows[0]["target"])
    if of_bots := [row["n"] for row in rows if row["level"] == "bot"]:
        if min(of_bots) <= 3:
            notes.append("Three bots or fewer make no trustworthy correlation: chance often gives one near 1 or −1.")
        elif min(of_bots) < FEW_BOTS:
            notes.append(f"With only {min(of_bots)} bots, a correlation is rough and its interval is approximate.")
        notes.append("Per bot, each bot is one point, and the 95% intervals allow for new bots like these.")
        if weighed:
            notes.append(f"A bot's score follows the vote rule: {report['vote_rule']}.")
    if finer := [row for row in rows if row["level"] != "bot"]:
        levels, sampled = " and ".join(dict.fromkeys(row["level"] for row in finer)), finer[0]["sampled"]
        share = "plain share of raters, with no weights" if weighed else "share of raters, not the majority"
        score = share if is_share(report, finer[0]["target"]) else "mean rating"
        fixed_parts = "these bots" if sampled == "participants" else "these bots and this pool of raters"
        notes.append(
            f"Per {levels}, the human score is the {score}. The 95% intervals allow for new {sampled}, "
            f"with {fixed_parts}."
        )
    if skewed := list(dict.fromkeys(row["metric"] for row in rows if row["skewed"])):
        notes.append(f"A long tail makes Pearson's interval too narrow for {_listed(skewed)}. Go by Spearman.")
    if any(row["metric"] == "perplexity" for row in rows):
        notes.append(f"Perplexity is per {report['perplexity_unit']}.")
    if any(each["n"] < row["n"] for row in rows for each in row["baselines"]):
        notes.append("A baseline lacks some of a metric's points, so those two are compared on the rest.")
    return notes


def _legend(rows: list[Row]) -> list[str]:
    unknown = " Single votes leave it unknown." if any(r["pearson"] and r["ceiling"] is None for r in rows) else ""
    notes = [f"Ceiling: an estimate of the most that any metric could reach, given the raters' noise.{unknown}"]
    if any(map(_is_ceiling_unclear, rows)):
        notes.append("Lost in noise: the scores differ about as much as raters do, so that correlation may be chance.")
    if any(row["lead"] for row in rows):
        notes.append(
            "Baselines: their Spearman on the same points, best first; either sign counts. Lead: the metric's "
            "Spearman in its good direction, less the best baseline's. Its interval allows for picking that baseline. "
            "p and the verdict also allow for the number of metrics tried at that level, by Holm's method."
        )
    return notes


def _listed(metrics: list[str]) -> str:
    names = [marked(metric) for metric in metrics]
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"
