"""Normalised inverse word frequency (Zhang et al., ACL 2018), with R all the bots' replies together.

IWF(Y) = max over the words w of Y of ln(1 + |R|) / (replies that contain w), then scaled to [0, 1] over R.
"""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from evaluation.metrics.interface import CorpusScores, Dialogue, Scored
from evaluation.metrics.words import Words, replies

SCORER, VERSION = "turnmark", "1"


def score(dialogues: Sequence[Dialogue]) -> CorpusScores:
    said = [replies(dialogue) for dialogue in dialogues]
    niwf = of_replies([reply for turns in said for reply in turns])
    return CorpusScores(
        [Scored(fmean(niwf[reply] for reply in turns), [niwf[reply] for reply in turns]) for turns in said]
    )


def of_replies(corpus: Sequence[Words]) -> dict[Words, float]:
    containing = Counter(word for reply in corpus for word in set(reply))
    iwf = {reply: 1 / min(containing[word] for word in reply) for reply in corpus if reply}  # the logarithm cancels
    low, high = min(iwf.values(), default=0), max(iwf.values(), default=0)
    # An empty reply is as unspecific as can be, and has no say in the scale.
    return {reply: (iwf[reply] - low) / (high - low) if reply and high > low else 0.0 for reply in corpus}
