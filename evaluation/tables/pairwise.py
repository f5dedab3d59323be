"""Which bots people preferred, side by side."""

from functools import partial
from typing import Any

from evaluation.intervals import ALPHA, MIN_UNITS
from evaluation.report import Report
from evaluation.tables.cells import NO_VALUE, TOO_LITTLE, Cell, Table, counted, estimate_cell, p_cell, percent, signed
from evaluation.tables.exclusions import excluded_amount


def tables(report: Report) -> list[Table]:
    if not (results := report["pairwise"]):
        return []
    left_out = [f"Left out: {excluded_amount(report)}."] if report["exclusions"] else []
    return [_win_rates(results["win_rates"], left_out), _scores(results["bots"]), _sides(results["left"])]


def _win_rates(matches: list[dict[str, Any]], left_out: list[str]) -> Table:
    rows = [
        [
            Cell(f"{match['a']} vs {match['b']}"),
            Cell(f"{match['wins']:,}/{match['ties']:,}/{match['losses']:,}"),
            estimate_cell(match["win_rate"], percent, "%"),
            p_cell(match["p"]),
            Cell(_verdict(match)),
        ]
        for match in matches
    ]
    notes = [
        "For the first bot. The counts are labels. In the win rate a tie is half a win, and each pair of replies or "
        "chats weighs the same, however many labels it has. The 95% intervals allow for new contexts or chats, and "
        "new raters. p tests against 50%."
    ]
    if (tests := sum(match["p"] is not None for match in matches)) > 1:
        notes.append(
            f"p and the verdict are corrected for these {tests} comparisons by Holm's method. Each interval is for its "
            "two bots alone, so it can exclude 50% where the verdict is not clear."
        )
    if tests < len(matches):
        notes.append(
            f"An interval needs {MIN_UNITS} contexts, or sets of pairs that share no chat, spread evenly over two "
            "raters or more."
        )
    columns = ["Bots", "Won, tied, lost", "Win rate", "Corrected p" if tests > 1 else "p", "Verdict"]
    return Table("pairwise-win-rates", "Win rates", columns, rows, notes + left_out)


def _verdict(match: dict[str, Any]) -> str:
    if match["p"] is None:
        return "Can't tell"
    if match["p"] < ALPHA:
        return f"{match['a' if match['win_rate']['value'] > 0.5 else 'b']} is preferred"
    return "Not clear after correction" if match["p_raw"] < ALPHA else "No clear preference"


def _scores(bots: list[dict[str, Any]]) -> Table:
    is_split = any(bot["group"] not in (None, 1) for bot in bots)
    ranked = sorted(bots, key=lambda bot: (bot["group"], -bot["score"]["value"]) if bot["score"] else (len(bots), 0))
    show = partial(signed, places=2)
    rows = [
        [
            Cell(bot["name"]),
            Cell(f"{bot['pairs']:,}"),
            *([Cell(str(bot["group"])) if bot["group"] else NO_VALUE] if is_split else []),
            estimate_cell(bot["score"], show) if bot["score"] else Cell(NO_VALUE.text, bot["why_no_score"]),
        ]
        for bot in ranked
    ]
    notes = [
        "Log odds against the mean of the scored bots, with 95% intervals: a lead of 1 means a win rate of 73%. They "
        "hold only among these bots. To tell whether two differ, go by their win rate."
    ]
    if is_split:
        notes.append("Groups never met, or one won every time, so compare scores only within a group.")
    if any(bot["pairs"] and not bot["score"] for bot in bots):
        notes.append("A bot whose results are all one-sided has no finite score, and its pairs count in no other's.")
    if any(row[-1].detail == TOO_LITTLE for row in rows):
        notes.append(f"An interval needs {MIN_UNITS} contexts or chats whose outcomes vary, and several raters.")
    columns = ["Bot", "Pairs", *(["Group"] if is_split else []), "Score"]
    return Table("pairwise-scores", "Bradley-Terry scores", columns, rows, notes)


def _sides(left: dict[str, Any] | None) -> Table:
    rows, notes = [], []
    if left:
        rows = [[Cell("Left"), estimate_cell(left["share"], percent, "%"), p_cell(left["p"])]]
        notes = [
            f"Of {counted(left['labels'], 'label')} that picked a side, with a 95% interval and p against 50%. Where "
            "sides are drawn at random, as Turnmark draws them, a leaning favours no bot, but pulls win rates towards "
            "50%."
        ]
    return Table("pairwise-sides", "How often the left side won", ["Side", "Won", "p"], rows, notes)
