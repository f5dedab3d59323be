import random

from scipy.stats import ks_2samp

from webapp.actions.pacing import equalised_seconds


def test_shown_times_have_one_distribution_whichever_bot_spoke():
    chance = random.Random(0)
    times = [
        [chance.lognormvariate(mean, spread) for _ in range(40)] for mean, spread in ((-4, 0.1), (0.5, 1), (1, 0.3))
    ]

    def shown(own):
        others = [each for each in times if each is not own]
        return [max(chance.choice(own), equalised_seconds(own, others, chance)) for _ in range(4000)]

    instant, erratic, slow = map(shown, times)
    assert ks_2samp(instant, erratic).statistic < 0.03
    assert ks_2samp(instant, slow).statistic < 0.03
    assert min(instant) > sorted(times[2])[20]
