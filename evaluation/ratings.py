"""Ratings of whole conversations."""

import numpy as np

from evaluation.study import Ratings
from evaluation.variance import Groups, Layout, Means, bot_means, estimate_means


def mean_ratings(ratings: Ratings, bots: int) -> Means:
    """The mean over a bot's conversations of each one's mean. One of k ratings y has the pull (y - p) / k."""
    given = np.isfinite(ratings.value)
    bot, value = ratings.bot[given], ratings.value[given]
    chats = Groups(bots, bot, ratings.conversation[given])
    layout = Layout(bots, chats.bot, chats.key, chats.key, chats.group, ratings.rater[given])
    scores = chats.sums(value) / layout.answers
    pulls = (value - bot_means(layout, scores)[bot]) / layout.answers[layout.row]
    return estimate_means(layout, scores, pulls, is_share=False)
