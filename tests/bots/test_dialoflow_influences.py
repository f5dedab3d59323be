from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from bots import BotError
from bots.models.dialoflow import influences, load_flow
from tests.bots import tiny_flow
from tests.bots.tiny import assistant, user
from tests.bots.tiny_flow import CHAT, plain_ids, plain_turns

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="these bounds are for float32 on a CPU")

LONG = [(assistant if number % 2 else user)(f"No. {number}") for number in range(630)]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return tiny_flow.saved(tmp_path_factory.mktemp("flow"))


def read(model, *chats):
    """A tensor [actual and predicted, messages, width] for each chat."""
    return [torch.stack(pair) for pair in load_flow(model).influences(chats)]


def plain(recipe, chat):
    turns = plain_turns(recipe, plain_ids(recipe.tokenizer, chat))
    return torch.stack([torch.stack(turn[:2]) for turn in turns], dim=1)


@pytest.mark.parametrize("chat", [CHAT, [assistant("Hi!")], [user("")], [user("a"), assistant("b" * 100)]])
def test_influences_match_the_papers_formula(saved, chat):
    torch.testing.assert_close(read(saved[0], chat), [plain(saved[1], chat)], atol=1e-4, rtol=0)


def test_the_end_of_a_long_chat_is_read_with_the_messages_before_it(saved):
    (result,) = read(saved[0], LONG)
    assert result.shape == (2, 630, 32)
    assert (result.norm(dim=-1) > 0).all()
    # Such a message is 11 tokens, so a window holds 11 messages at most, and at least 5 before a new one.
    endings = [plain(saved[1], LONG[-count:])[:, -1] for count in range(6, 12)]
    assert sum(torch.allclose(result[:, -1], ending, atol=1e-4) for ending in endings) == 1


@pytest.mark.parametrize("place", [0, 250, 499])
def test_all_of_a_message_longer_than_the_window_counts_but_not_for_its_prediction(saved, place):
    texts = "a" * 500, "a" * place + "b" + "a" * (499 - place)
    one, other = read(saved[0], *([user("Tea?"), assistant(text), user("Ok")] for text in texts))
    assert not torch.allclose(one[0, 1], other[0, 1], atol=1e-4)
    assert torch.allclose(one[1, 1], plain(saved[1], [user("Tea?"), assistant("")])[1, 1], atol=1e-4)


def test_results_keep_their_order_and_do_not_depend_on_the_batch(saved, monkeypatch):
    monkeypatch.setattr(influences, "CHATS_AT_ONCE", 4)
    chats = [CHAT[:1], LONG[:90], [], CHAT, [user("x" * 300)], [user("\ud83d\0")], CHAT[2:]]
    alone = [read(saved[0], chat)[0] for chat in chats]
    assert [result.shape[1] for result in alone] == [len(chat) for chat in chats]
    torch.testing.assert_close(read(saved[0], *chats), alone, atol=1e-4, rtol=0)


def test_threads_share_one_model_whose_version_follows_its_weights(saved, tmp_path):
    model, _ = tiny_flow.saved(tmp_path, "llama")
    with ThreadPoolExecutor(4) as pool:
        torch.testing.assert_close(list(pool.map(read, [model] * 4, [CHAT] * 4)), [read(model, CHAT)] * 4)
    assert load_flow(model).model is load_flow(model).model
    assert load_flow(model).name == model
    assert load_flow(model).version != load_flow(saved[0]).version


def test_faults_are_bot_errors(tmp_path):
    model, _ = tiny_flow.saved(tmp_path)
    for name, message in (("missing", "was not found"), ("backbone", "not dialoflow")):
        with pytest.raises(BotError, match=message):
            load_flow(str(tmp_path / name))
    load_flow(model).model.network.markers.data.fill_(torch.nan)
    with pytest.raises(BotError, match="not a number"):
        read(model, CHAT)
