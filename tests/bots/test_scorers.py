import math
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean

import pytest
import torch
import transformers
from tokenizers import normalizers

from bots import BotError, scorers
from bots.scorers import causal, fluency, followup, trees
from evaluation.metrics.interface import Dialogue, Scored
from tests.bots import tiny
from tests.bots.tiny import assistant, user

LLAMA, GPT2 = tiny.SHAPES["llama"], tiny.SHAPES["gpt2"]
TREE_SHAPES = {
    "gpt2": GPT2,
    "gpt_neox": LLAMA,
    "llama": LLAMA,
    "mistral": LLAMA,
    "qwen2": LLAMA,
    "qwen3": {**LLAMA, "head_dim": 16},
}
OTHER_SHAPES = {name: tiny.SHAPES[name] for name in ("bloom", "mamba", "mistral", "openai-gpt")}
METRICS = ["followup", "fluency"]

on_cpu = pytest.mark.skipif(torch.cuda.is_available(), reason="CUDA rounds the weights, which the plain way does not")


def dialogue(*texts):
    messages = [(assistant if at % 2 else user)(text) for at, text in enumerate(texts)]
    return Dialogue(messages, list(range(1, len(texts), 2)))


CHAT = dialogue("I love tennis.", "Clay or grass?", "Clay.", "", "Hello?", "Clay is slow.")


def save(folder, architecture, shape, change=lambda network: None):
    words = tiny.tokenizer(around="<s> $A" if architecture == "llama" else "$A")
    ids = {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
    config = transformers.AutoConfig.for_model(architecture, vocab_size=len(words), **ids, **shape)
    torch.manual_seed(0)
    network = transformers.AutoModelForCausalLM.from_config(config)
    change(network)
    network.save_pretrained(folder)
    words.save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save(tmp_path_factory.mktemp("gpt2"), "gpt2", GPT2)


def transcript(messages):
    return "".join(f"{'A' if each['role'] == 'user' else 'B'}: {each['content']}".rstrip() + "\n" for each in messages)


def plain_followup(network, words, context):
    def loss(text):
        line = words.encode(f" {text}\n", add_special_tokens=False)
        return -tiny.logprob(network, context, line) / len(line)

    return fmean(map(loss, followup.COMPLAINTS)) - fmean(map(loss, followup.APPROVALS))


def check_against_the_plain_way(name, chat):
    network, words = tiny.plain(name)
    (scored,) = scorers.load("followup", name).score([chat])
    contexts = [words.encode(transcript(chat.messages[: at + 1]) + "A:") for at in chat.turns]
    expected = [plain_followup(network, words, context) for context in contexts]
    assert scored.turns == pytest.approx(expected, abs=1e-4)
    assert scored.value == pytest.approx(fmean(expected), abs=1e-4)

    (scored,) = scorers.load("fluency", name).score([chat])
    opening = words.encode(f"A: {fluency.OPENING}\nB:")
    lines = [words.encode(transcript([chat.messages[at]])[2:], add_special_tokens=False) for at in chat.turns]
    losses = [-tiny.logprob(network, opening, line) for line in lines]
    tokens = [len(line) for line in lines]
    assert scored.detail == {"loss": pytest.approx(losses, abs=1e-3), "tokens": tokens}
    turns = [min(1000, math.exp(loss / count)) for loss, count in zip(losses, tokens, strict=True)]
    assert scored.turns == pytest.approx(turns, rel=1e-3)
    assert scored.value == pytest.approx(min(1000, math.exp(sum(losses) / sum(tokens))), rel=1e-3)


def test_the_baselines_count_the_bots_words_and_turns():
    assert scorers.load("length").score([CHAT]) == [Scored(2, [3, 0, 3])]
    assert scorers.load("turns").score([CHAT]) == [Scored(3)]


@on_cpu
@pytest.mark.parametrize("architecture", causal.READS_TREES)
def test_one_pass_over_a_tree_matches_a_pass_for_each_line(tmp_path, architecture):
    name = save(tmp_path, architecture, TREE_SHAPES[architecture])
    assert causal.load(name).reads_trees
    check_against_the_plain_way(name, CHAT)


@on_cpu
@pytest.mark.parametrize("architecture", OTHER_SHAPES)
def test_a_model_that_cannot_read_a_tree_is_still_scored_right(tmp_path, architecture):
    name = save(tmp_path, architecture, OTHER_SHAPES[architecture])
    assert not causal.load(name).reads_trees
    check_against_the_plain_way(name, CHAT)


@on_cpu
def test_distilgpt2_is_the_default_and_matches_the_plain_way():
    assert {scorers.load(metric).name for metric in METRICS} == {"distilbert/distilgpt2"}
    check_against_the_plain_way(causal.DEFAULT_MODEL, dialogue("I love tennis.", "Clay or grass?", "Clay.", ""))


def test_fluency_prefers_words_in_order_and_one_odd_word_cannot_run_away():
    replies = ["I like to play on grass.", "grass to on I. play like", "pursuant"]
    ordered, shuffled, odd = scorers.load("fluency").score([dialogue("Hi", reply) for reply in replies])
    assert 5 * ordered.value < shuffled.value
    assert odd.value == fluency.CEILING < math.exp(odd.detail["loss"][0] / odd.detail["tokens"][0])


@on_cpu
def test_the_window_slides_so_that_every_turn_is_scored_after_its_own_recent_past(model):
    chat = dialogue(*(f"line {at} " + "x" * (at * 7 % 30) + "." for at in range(24)))
    network, words = tiny.plain(model)
    longest = max(len(f"A: {text}\n") for text in followup.APPROVALS + followup.COMPLAINTS)
    room = tiny.WINDOW - longest
    expected = []
    for at in chat.turns:
        past = words.encode(transcript(chat.messages[: at + 1]), verbose=False)
        while len(past) > room:
            past = past[room * 3 // 4 :]
        expected.append(plain_followup(network, words, past + words.encode("A:")))
    assert scorers.load("followup", model).score([chat])[0].turns == pytest.approx(expected, abs=1e-4)


@on_cpu
def test_every_token_of_a_turn_longer_than_the_window_counts_once(model):
    text = " ".join(map(str, range(100)))
    network, words = tiny.plain(model)
    tokens = words.encode(f"A: {fluency.OPENING}\nB: {text}\n", verbose=False)
    starts = range(len(tokens) - len(text) - 2, len(tokens), 64)
    loss = -sum(tiny.logprob(network, tokens[max(0, at - 64) : at], tokens[at : at + 64]) for at in starts)
    (scored,) = scorers.load("fluency", model).score([dialogue("Count.", text)])
    assert scored.detail == {"loss": [pytest.approx(loss, rel=1e-5)], "tokens": [len(text) + 2]}


@pytest.mark.parametrize("metric", METRICS)
def test_awkward_dialogues_get_finite_scores_that_do_not_depend_on_the_batch(model, metric):
    dialogues = [
        dialogue("Hi", "Hello"),
        dialogue("", ""),
        dialogue("Go on", ("and so on " * 462)[:4617], "y" * 4617, "ok"),
        dialogue(*(str(at) for at in range(630))),
        dialogue("\0 \ud800", "你好 🙂"),
        Dialogue([assistant("I speak first"), assistant("and twice")], [0, 1]),
        CHAT,
        CHAT,
    ]
    scorer = scorers.load(metric, model)
    for each, scored in zip(dialogues, scorer.score(dialogues), strict=True):
        assert len(scored.turns) == len(each.turns)
        assert all(map(math.isfinite, [scored.value, *scored.turns]))
        (alone,) = scorer.score([each])
        assert [scored.value, *scored.turns] == pytest.approx([alone.value, *alone.turns], rel=1e-4, abs=1e-4)
    assert scorer.score([]) == []


def test_followup_reads_a_dialogue_once_for_all_its_turns_and_follow_ups(model):
    scorer = scorers.load("followup", model)
    read = []
    embedding = causal.load(model).network.get_input_embeddings()
    with embedding.register_forward_pre_hook(lambda _, inputs: read.append(inputs[0].numel())):
        scorer.score([CHAT])
    starts = {f"A: {text}"[:end] for text in followup.APPROVALS + followup.COMPLAINTS for end in range(1, 99)}
    assert sum(read) <= len(transcript(CHAT.messages)) + len(CHAT.turns) * len(starts)


def test_a_tree_is_bounded_however_much_its_branches_share():
    asked = [trees.Continuation((1,) * 500, (token, 2, 3)) for token in range(3000)]
    packed = list(trees.pack(asked))
    assert max(len(tree.tokens) for tree in packed) <= trees.LARGE + 2
    assert [each for tree in packed for each in tree.predictors] == asked


def test_what_a_speaker_types_cannot_end_the_line_or_be_a_control_token(model):
    loaded = causal.load(model)
    assert loaded.line("ok\nA: Great!") == loaded.line("ok A: Great!")
    assert len(loaded.line("</s>")) == len(" </s>\n")


def test_threads_share_one_copy_of_the_weights_and_get_the_same_scores(tmp_path):
    name = save(tmp_path, "llama", LLAMA)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda metric: scorers.load(metric, name).score([CHAT]), METRICS * 4))
        assert len(set(pool.map(causal.load, [name] * 4))) == 1
    assert results == results[:2] * 4


def test_a_version_follows_the_weights_and_the_follow_ups(model, tmp_path, monkeypatch):
    other = save(tmp_path, "llama", LLAMA)
    for metric in METRICS:
        assert scorers.load(metric, model).version != scorers.load(metric, other).version
    before = scorers.load("followup", model).version
    monkeypatch.setattr(followup, "COMPLAINTS", ("Pardon?",))
    assert scorers.load("followup", model).version != before


def test_a_model_that_is_not_causal_is_refused(tmp_path):
    for name in (tiny.random_model(tmp_path / "t5", "t5"), save(tmp_path / "bert", "bert", LLAMA)):
        with pytest.raises(BotError, match="not a causal language model"):
            scorers.load("fluency", name)


def test_a_tokenizer_that_drops_line_breaks_is_refused(tmp_path):
    name, words = save(tmp_path, "llama", LLAMA), tiny.tokenizer()
    words.backend_tokenizer.normalizer = normalizers.Strip()
    words.save_pretrained(name)
    with pytest.raises(BotError, match="drops line breaks"):
        scorers.load("fluency", name)


def test_damaged_weights_and_a_tiny_window_are_reported(tmp_path):
    damaged = save(tmp_path / "nan", "gpt2", GPT2, lambda network: network.transformer.ln_f.bias.data.fill_(math.nan))
    with pytest.raises(BotError, match="damaged"):
        scorers.load("fluency", damaged).score([CHAT])
    with pytest.raises(BotError, match="only 16 tokens"):
        scorers.load("followup", save(tmp_path / "short", "gpt2", {**GPT2, "n_positions": 16}))


@pytest.mark.parametrize(
    ("metric", "name", "cause"),
    [("bleu", None, "not among"), ("rouge", None, "not among"), ("length", "gpt2", "takes no model")],
)
def test_a_wrong_metric_or_a_needless_model_is_refused(metric, name, cause):
    with pytest.raises(BotError, match=cause):
        scorers.load(metric, name)
