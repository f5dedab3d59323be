"""What a reader must know of how the labels were dealt and counted. The card and the datasheet both say it."""

from evaluation.metrics.catalogue import JUDGE, MODEL_LABELLED
from evaluation.release.facts import Facts
from evaluation.tables.cells import counted


def systems(facts: Facts) -> list[str]:
    notes = []
    for name in facts.bots_of_kind("human"):
        how = "wrote them in live chats" if facts.kind == "interactive" else "wrote them"
        notes.append(f"The replies of {name} are a human baseline: participants {how}, and nobody judged their own.")
    if facts.is_second_opinion:
        notes.append(
            "This is a second opinion: the chats were held in another campaign, whose labels are not in this dataset."
        )
    if facts.earlier:
        notes.append(
            f"The authors' own report also had the bots of {counted(facts.earlier, 'earlier campaign')}. Neither those "
            "labels nor their scores are here, and p-values are corrected for this dataset's comparisons alone."
        )
    for name in facts.bots_of_kind("recheck"):
        notes.append(
            f'"{name}" is no system, and has no score. It holds a sample of an earlier campaign\'s replies, labelled '
            "again to compare the two crowds."
        )
    return notes


def amount(facts: Facts) -> list[str]:
    report, notes = facts.report, []
    if sample := facts.rules.get("sample"):
        notes.append(f"People were dealt a random sample of at most {sample:,} of each bot's conversations.")
    if looks := report["looks"]:
        notes.append(
            f"The campaign could stop labelling a bot at any of {looks['of']} looks, and took {looks['taken']}. The "
            "report's intervals and p-values allow for that, and ordinary ones computed from these labels would not."
        )
    if stopped := [f"{name} after look {look}" for name, look in facts.stops.items()]:
        notes.append(f"Labelling stopped early for {', '.join(stopped)}.")
    if facts.stopped_by:
        notes.append(f"The campaign closed itself because {facts.stopped_by}.")
    return notes


def votes(facts: Facts) -> list[str]:
    notes = []
    if settling := facts.report["settling"]:
        notes.append(
            f"A reply was labelled only until no further vote could change its majorities of {settling['raters']}. "
            "Disputed replies therefore have more labels, so a mean or an agreement over all labels is biased: use "
            f"each reply's first {settling['first']}."
        )
    if facts.report["is_mean_vote"] and facts.report["labels"]:
        notes.append("A reply's score is the mean of its votes, which does not compare with scores by a majority.")
    if facts.tally.repeats:
        once = "that have identical labels are taken as" if facts.tally.sources["import"] else "were"
        notes.append(
            f"Identical replies from different bots {once} labelled once. Their labels appear under each bot, and "
            f"count once in the totals: {facts.tally.repeats:,} of the labels table's rows are repeats, marked "
            "`shared_copy`."
        )
    return notes


def judge(facts: Facts) -> list[str]:
    if not (facts.tally.has_judge or JUDGE in facts.report["metrics"]):
        return []
    return [
        f"The metric `{JUDGE}` is model-labelled: a model answered the questions, and no person. The conversations "
        f"have its score as `{MODEL_LABELLED}`, and it is in no human score. The report's scores with a judge's help "
        "need its answer to each question, which is not here, so this dataset can't give them again."
    ]
