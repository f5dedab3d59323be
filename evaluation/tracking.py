"""The report's correlation rows: how well each metric tracks each human score, and what to hold that against."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from evaluation.comparison import holm, six_digits
from evaluation.correlation import Correlation, Fit, Mask, correlate, fit
from evaluation.intervals import ALPHA, rounded
from evaluation.lead import Contest, dependence, lead, normal_dependence
from evaluation.pairing import Frame

Row = dict[str, Any]


def correlation_rows(frames: Iterable[Frame]) -> list[Row]:
    rows = [row for frame in frames for row in _FrameRows(frame).rows()]
    of_turns = {(row["metric"], row["target"]): row for row in rows if row["level"] == "turn"}
    for row in rows:
        turn = of_turns.get((row["metric"], row["target"])) if row["level"] == "conversation" else None
        row["repeats_turns"] = bool(turn and all(row[key] == turn[key] for key in ("n", "pearson", "baselines")))
    return rows


class _FrameRows:
    """Metrics mostly share their points, so the baselines' fits and the ceiling are kept for each set of points."""

    def __init__(self, frame: Frame) -> None:
        self.frame, self.paired = frame, frame.paired()
        self._fits: dict[tuple[str, bytes], Fit] = {}
        self._ceilings: dict[bytes, float | None] = {}

    def rows(self) -> list[Row]:
        rows = [self._row(metric, chosen) for metric, chosen in self.paired.items()]
        tested = [row["lead"] for row in rows if row["lead"] and row["lead"]["p_raw"] is not None]
        for each, p in zip(tested, holm([each["p_raw"] for each in tested]), strict=True):
            each.update(p=six_digits(p), p_raw=six_digits(each["p_raw"]), beats=six_digits(p) < ALPHA)
        return rows

    def _row(self, metric: str, chosen: Mask) -> Row:
        frame, column, result = self.frame, self.frame.metrics[metric], self._fit(metric, chosen)
        good_sign = None
        if column.better and frame.human.better and not column.is_baseline:
            good_sign = 1 if column.better == frame.human.better else -1
        rho = rounded(result.spearman.value) if result.spearman else 0
        baselines, contests = self._baselines(metric, chosen) if result.spearman else ([], [])
        ahead = None
        if contests:
            sign = good_sign or (-1 if rho < 0 else 1)
            ahead = {**lead(contests, sign, sign_was_picked=good_sign is None), "p": None, "beats": False}
            # On points that a baseline lacks, the metric may go the wrong way although it leads on the rest.
            if ahead["p_raw"] is not None and rho * sign <= 0:
                ahead["p_raw"] = 1.0
        if (key := chosen.tobytes()) not in self._ceilings:
            self._ceilings[key] = frame.ceiling(chosen)
        return {
            "metric": metric,
            "target": frame.target,
            "level": frame.level,
            **result.figures(),
            "skewed": result.skewed,
            "sampled": frame.sampled,
            "clusters": result.n
            if frame.cluster is None
            else int(np.count_nonzero(np.bincount(frame.cluster[chosen]))),
            "is_baseline": column.is_baseline,
            "good_sign": good_sign,
            "right_way": rho * good_sign > 0 if rho and good_sign else None,
            "ceiling": self._ceilings[key],
            "baselines": baselines,
            "lead": ahead,
        }

    def _baselines(self, metric: str, chosen: Mask) -> tuple[list[Row], list[Contest]]:
        """Each baseline that varies on the points that it shares with the metric."""
        columns = self.frame.metrics
        rivals = [name for name in self.paired if columns[name].is_baseline and not columns[metric].is_baseline]
        figures, contests = [], []
        for name in rivals:
            shared = chosen & self.paired[name]
            result = self._fit(name, shared)
            if (other := result.spearman) is None:
                continue
            own = self._fit(metric, shared).spearman or Correlation(0.0, 0.0)
            if self.frame.cluster is None:
                between = correlate(*(columns[each].series.values[shared] for each in (metric, name)))["spearman"]
                together = normal_dependence(own, other, between["value"] if between else 0)
            else:
                together = dependence(own, other)
            figures.append({"metric": name, **result.figures()})
            contests.append(Contest(name, own, other, together))
        return figures, contests

    def _fit(self, metric: str, chosen: Mask) -> Fit:
        frame, key = self.frame, (metric, chosen.tobytes())
        if key not in self._fits:
            cluster = None if frame.cluster is None else frame.cluster[chosen]
            self._fits[key] = fit(frame.metrics[metric].series[chosen], frame.human.series[chosen], cluster)
        return self._fits[key]
