"""What people said of each bot, how far they agreed, and what went wrong on the way."""

from functools import partial

from evaluation import meena
from evaluation.dawid_skene import MIN_VOTES
from evaluation.intervals import MIN_UNITS
from evaluation.report import Report
from evaluation.ssa import TARGETS
from evaluation.tables import spending
from evaluation.tables.cells import TITLES, TOO_LITTLE, Cell, Table, counted, estimate_cell, fixed, is_weighed, percent
from evaluation.tables.exclusions import chats_left_out, excluded_amount

_CLUSTERS = {
    "static": "Static evaluation. The 95% intervals allow for new contexts and new raters.",
    "interactive": "Interactive evaluation. The 95% intervals allow for new participants and their chats.",
    "third-party": "Recorded chats. The 95% intervals allow for new chats and new raters.",
}


def _lacks_interval(rows: list[list[Cell]]) -> bool:
    return any(cell.detail == TOO_LITTLE for row in rows for cell in row)


def scores(report: Report) -> Table:
    bots = report["bots"] if report["labels"] else []
    targets = [target for target in TARGETS if any(bot[target] for bot in bots)]
    rows = [
        [
            Cell(bot["name"]),
            Cell(f"{bot['turns']:,}"),
            *(estimate_cell(bot[target], percent, "%") for target in targets),
        ]
        for bot in bots
    ]
    notes = []
    if rows:
        notes = [f"Vote rule: {report['vote_rule']}.", *_weighing(report), _CLUSTERS[report["protocol"]]]
        notes += [*_vote_counts(report), *spending.widening(report)]
        if any(bot["stopped"] for bot in bots):
            notes.append("Where a bot's labelling stopped early, labels that came after that look are not scored.")
        if report["exclusions"]:
            notes.append(f"Left out: {excluded_amount(report)}.")
    gaps = [bot for bot in bots if bot["specific_missing"]]
    for bot in gaps:
        result = "Those raters count as abstaining." if bot["ssa"] else "So it has no specificity or SSA."
        notes.append(f'{bot["name"]} lacks "specific" on {counted(bot["specific_missing"], "label")}. {result}')
    if rows and "ssa" not in targets and not gaps:
        notes.append('No label answers "specific", so there is no specificity or SSA.')
    if _lacks_interval(rows):
        notes.append(
            f"An interval needs at least {MIN_UNITS} contexts or chats, spread evenly over two raters or more."
        )
    return Table("scores", "Scores", ["Bot", "Turns", *(TITLES[target] for target in targets)], rows, notes)


def _vote_counts(report: Report) -> list[str]:
    if report["is_mean_vote"]:
        return ["The mean vote lies nearer 50% than a majority does. Don't set it beside scores by a majority."]
    if (settling := report["settling"]) and not is_weighed(report, "ssa"):
        unsettled = f"Not settled yet, and counted as they stand: {settling['unsettled']:,} of the replies."
        return [unsettled] if settling["unsettled"] else []
    if report["votes_per_reply"]["min"] != report["votes_per_reply"]["max"]:
        return ["Replies have unequal numbers of votes. That alone can move a score by several points."]
    return []


def _weighing(report: Report) -> list[str]:
    if not (weighing := report["dawid_skene"]):
        return []
    if not weighing["used"]:
        return [
            f"Dawid-Skene was chosen but not used. It needs known raters with {MIN_VOTES} labels or more, "
            "and several votes on a reply."
        ]
    replies = sum(bot["turns"] for bot in report["bots"])
    others = report["unknown_raters"] or weighing["raters"] < report["raters"]
    return [
        f"It weighs {counted(weighing['raters'], 'rater')} by how they follow the others"
        + (f", takes those unknown or with fewer than {MIN_VOTES} labels as one more," if others else ",")
        + f" and overrules the majority on {weighing['overruled']:,} of {replies:,} replies.",
        "Such scores can lie ten points or more from the majority's, and depend on the other bots: compare them only "
        "within this report. With few raters, an interval near 0 or 100% is too narrow.",
    ]


def rating(report: Report, key: str, name: str) -> Table:
    per, share = report["questions"][name]["per"], report["questions"][name]["is_share"]
    show, unit = (percent, "%") if share else (partial(fixed, places=3), "")
    rows = [
        [Cell(bot["name"]), Cell(f"{bot['rated'][name]:,}"), estimate_cell(bot["ratings"][name], show, unit)]
        for bot in report["bots"]
    ]
    each = "share of raters who gave this answer" if share else "mean rating"
    notes = [f"The mean over {per}s of each one's {each}, with a 95% interval."]
    if report["exclusions"]:
        notes.append("Excluded labels are left out.")
    if _lacks_interval(rows):
        varying = "" if share else " whose ratings vary"
        notes.append(f"An interval needs {MIN_UNITS} conversations{varying}, from two raters or more.")
    return Table(key, f"Rating: {name}", ["Bot", f"{per.capitalize()}s", "Share" if share else "Mean"], rows, notes)


def agreement(report: Report) -> Table:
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
    if settling := report["settling"]:
        notes.append(f"From each reply's first {settling['first']} votes, since only disputed replies got more.")
    return Table("agreement", "Agreement between raters", ["Question", "Agreeing pairs", "Alpha"], rows, notes)


def mishaps(report: Report) -> Table:
    bots = report["bots"]
    columns = {"failures": "Failures", "cut_off": "Cut off"}
    notes = ["A failure is a reply that never came, after every retry. A cut-off reply hit the token limit."]
    if any(bot["chats"] or bot["abandoned"] for bot in bots):
        columns = {"chats": "Chats", "abandoned": "Abandoned", **columns}
        notes.append("Labels from abandoned chats count: people leave bad bots, and dropping those would flatter them.")
    notes += chats_left_out(report)
    shown = any(bot[key] for bot in bots for key in columns)
    rows = [[Cell(bot["name"]), *(Cell(f"{bot[key]:,}") for key in columns)] for bot in bots if shown]
    return Table("mishaps", "Unfinished chats and replies", ["Bot", *columns.values()], rows, notes)


def reference(protocol: str) -> Table:
    evaluation, systems = meena.published(protocol)
    rows = [[Cell(name), *(Cell(f"{figure}%") for figure in figures)] for name, *figures in systems]
    notes = [f"Published by {meena.CITATION}, not measured here. Other raters and conversations: a rough guide only."]
    return Table("reference", f"The Meena paper's {evaluation} scores", ["System", *TITLES.values()], rows, notes)
