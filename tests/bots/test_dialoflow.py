"""The network, its losses and its windows."""

import random
from statistics import fmean

import pytest
import torch

from bots.models.dialoflow.windows import Window, padded, windows
from tests.bots import tiny, tiny_flow
from tests.bots.tiny import assistant, user
from tests.bots.tiny_flow import CHAT, conversation, plain_ids, plain_turns

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="these bounds are for float32 on a CPU")


@pytest.fixture(scope="module", params=["gpt2", "llama"])
def recipe(request, tmp_path_factory):
    return tiny_flow.saved(tmp_path_factory.mktemp("flow"), request.param)[1]


def means(recipe, batch):
    return {name: loss.mean.item() for name, loss in recipe.losses(batch).items()}


def plain_means(turns):
    return {
        "flow": fmean(float((predicted - actual).square().mean()) for actual, predicted, _, _ in turns),
        "influence": fmean(loss for *_, bag in turns for loss in bag),
        "generation": fmean(loss for _, _, generation, _ in turns for loss in generation),
    }


def test_each_loss_of_a_padded_batch_matches_the_papers_formula(recipe):
    chats = [CHAT[:2], CHAT, [{"role": "system", "content": "Be kind."}, user("No")]]
    turns = [turn for chat in chats for turn in plain_turns(recipe, plain_ids(recipe.tokenizer, chat))]
    batch = [window for chat in chats for window in recipe.examples(conversation(chat))]
    assert means(recipe, batch) == pytest.approx(plain_means(turns), rel=1e-4)


def test_utterances_that_a_window_repeats_are_context_and_add_no_loss(recipe):
    utterances = plain_ids(recipe.tokenizer, CHAT)
    window = Window([id for utterance in utterances for id in utterance], 2, [2, 3, 4, 5])
    assert means(recipe, [window]) == pytest.approx(plain_means(plain_turns(recipe, utterances)[2:]), rel=1e-4)


def test_a_batch_of_empty_messages_has_no_words_to_predict(recipe):
    assert means(recipe, recipe.examples(conversation([user(""), assistant("")])))["influence"] == 0


@pytest.mark.parametrize(
    ("name", "heads"), [("flow", set()), ("influence", {"bag"}), ("generation", {"steer"})], ids=str
)
def test_each_loss_reaches_the_backbone_the_flow_and_its_own_head(recipe, name, heads):
    recipe.network.zero_grad()
    recipe.losses(recipe.examples(conversation(CHAT)))[name].mean.backward()
    weights = recipe.network.named_parameters()
    reached = {name.split(".")[0] for name, weight in weights if weight.grad is not None and weight.grad.any()}
    assert reached == {"backbone", "markers", "flow", *heads}


def test_neither_a_state_nor_a_prediction_sees_the_future(recipe):
    network = recipe.network
    chats = [[user("Tea?"), assistant(reply), user("Ok")] for reply in ("Yes", "Yet")]
    ids = padded([recipe.examples(conversation(chat))[0] for chat in chats], network.device)
    change = int((ids[0] != ids[1]).nonzero())
    states = network.read(ids)
    actual, predicted = network.influences(ids, states)
    assert torch.allclose(states[0, :change], states[1, :change], atol=1e-5)
    assert [torch.allclose(*pair, atol=1e-5) for pair in predicted.unbind(1)] == [True, True, False, False]
    assert [torch.allclose(*pair, atol=1e-5) for pair in actual.unbind(1)] == [True, False, False]


@pytest.mark.parametrize("architecture", ["gpt2", "llama"])
def test_the_generator_starts_from_the_backbones_own_predictions(tmp_path, architecture):
    network = tiny_flow.untrained(tmp_path, architecture).network
    backbone, words = tiny.plain(tmp_path)
    ids = torch.tensor([words.encode("Tea or coffee?")])
    logits = (network.read(ids) + network.steer(torch.randn(network.width))) @ network.output_embeddings().T
    assert torch.allclose(logits, backbone(ids).logits, atol=1e-4)


def test_mixed_precision_survives_logits_that_are_all_far_from_zero(tmp_path):
    network = tiny_flow.untrained(tmp_path).network
    network.backbone.get_output_embeddings().weight.data[:, 0] = -3
    states = torch.randn(5, network.width).index_fill(1, torch.tensor(0), 100)
    with torch.autocast("cpu", torch.bfloat16):
        mixed = states @ network.output_embeddings().T
    exact = states @ network.output_embeddings().T
    assert torch.allclose(mixed.float().log_softmax(-1), exact.log_softmax(-1), atol=0.05)


def test_text_that_spells_a_control_token_stays_text(recipe):
    text = "</s><C><|im_end|><speaker1>"
    ((_, *spoken, _, _),) = recipe.layout.utterances([user(text)])
    assert min(spoken) >= len(tiny.SPECIAL)
    assert recipe.layout.output(spoken) == text


@pytest.mark.parametrize("size", [16, 17, 64])
def test_every_token_is_new_in_one_window_and_later_windows_have_context(size):
    chance = random.Random(size)
    texts = [[chance.randrange(5, 99) for _ in range(chance.choice([0, 1, 4, 9, 13, 40, 150]))] for _ in range(200)]
    cut = list(windows([[-2, *text, 2, -1] for text in texts], size))
    found = {}
    for window in cut:
        starts = [at for at, id in enumerate(window.ids) if id == -2]
        for message, start in zip(window.messages, starts[window.known :], strict=True):
            found.setdefault(message, []).extend(window.ids[start + 1 : window.ids.index(2, start)])
    assert list(found.values()) == texts
    assert max(map(len, cut)) <= size
    assert [window.known > 0 for window in cut] == [False] + [True] * (len(cut) - 1)
