"""The path from influences to scores, which every flow model shares."""

import json
import math

import pytest
import torch

from bots.interface import BotError
from bots.scorers.flowscore.formula import closeness, flow_score
from bots.scorers.flowscore.projection import flattened
from bots.scorers.flowscore.scorer import FlowScorer
from evaluation.metrics.interface import Dialogue
from tests.bots.tiny import assistant


class WrittenFlow:
    """Each message spells out its own actual and predicted influence."""

    name, version = "written", "a"

    def influences(self, chats):
        for chat in chats:
            yield torch.tensor([json.loads(message["content"]) for message in chat], dtype=torch.float32).unbind(1)


def scored(pairs, turns):
    return FlowScorer(WrittenFlow()).score([Dialogue([assistant(json.dumps(pair)) for pair in pairs], turns)])[0]


def test_a_turn_is_judged_by_both_direction_and_length():
    p = closeness(torch.tensor([[3, 4]] * 4), torch.tensor([[6, 8], [8, 6], [-4, 3], [-6, -8]]))
    assert p.tolist() == pytest.approx([0.75, 0.74, 0.5, 0.25])


def test_a_dialogue_is_scored_with_the_authors_mixed_bases():
    assert float(flow_score(torch.tensor([1, 0.75, 0.5]))) == pytest.approx(1.254353, abs=1e-6)


def test_only_the_named_turns_count_and_each_has_its_own_score():
    result = scored([([3, 4], [3, 4]), ([3, 4], [-6, -8]), ([3, 4], [6, 8]), ([3, 4], [-4, 3])], turns=[0, 2, 3])
    assert result.value == pytest.approx(1.254353, abs=1e-6)
    assert result.turns == pytest.approx([2 ** -math.log(p) for p in (1, 0.75, 0.5)])


@pytest.mark.parametrize("pair", [([0, 0], [3, 4]), ([3, 4], [0, 0]), ([0, 0], [0, 0])])
def test_a_zero_vector_scores_as_an_unrelated_one(pair):
    result = scored([pair], turns=[0])
    assert result.value == pytest.approx(2 ** -math.log(0.5))
    json.dumps(result.detail, allow_nan=False)


def test_opposite_vectors_get_the_worst_score_and_it_is_finite():
    assert scored([([3, 4], [-3, -3.9])], [0]).value < scored([([3, 4], [-3, -4])], [0]).value < math.inf


def test_a_model_that_gives_nan_is_named_as_the_fault():
    with pytest.raises(BotError, match="written gives numbers that are not finite"):
        scored([([math.nan, 4], [3, 4])], [0])


def test_whatever_a_model_raises_becomes_a_bot_error():
    with pytest.raises(BotError, match="The model written failed"):
        scored([([3, 4], [3])], [0])


@pytest.mark.parametrize("width", [2, 50])
def test_a_flow_that_lies_in_a_plane_is_plotted_with_its_true_distances(width):
    plane = torch.linalg.qr(torch.randn(width, 2, generator=torch.Generator().manual_seed(0))).Q.T
    detail = flattened(torch.tensor([[3.0, 4], [1, 0]]) @ plane, torch.tensor([[0.0, 2], [-1, 1]]) @ plane)
    assert (len(detail["path"]), len(detail["predicted"]), detail["path"][0]) == (3, 2, [0, 0])
    points = detail["path"] + detail["predicted"]
    assert all(value == round(value, 3) for point in points for value in point)
    true = torch.tensor([[0.0, 0], [3, 4], [4, 4], [0, 2], [2, 5]])
    assert torch.pdist(torch.tensor(points)).tolist() == pytest.approx(torch.pdist(true).tolist(), abs=2e-3)


def test_the_plot_keeps_the_directions_in_which_the_dialogue_moves_most():
    steps = torch.zeros(3, 20)
    steps[0, 3], steps[1, 7], steps[2, 11] = 0.01, 10, 5
    path = flattened(steps, steps)["path"]
    assert list(map(math.dist, path, path[1:])) == pytest.approx([0, 10, 5], abs=0.01)
