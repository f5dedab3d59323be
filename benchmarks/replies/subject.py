"""The model that the contenders run: its prompts, its files and its reference scores."""

from collections.abc import Iterable
from pathlib import Path

from huggingface_hub import hf_hub_download

from benchmarks.replies import plain
from benchmarks.replies.chats import Turn
from bots.local import model_of
from bots.specs import parse


class Subject:
    def __init__(self, name: str) -> None:
        self.name = name
        self.title = Path(name).name
        self.network = plain.load(name)
        self.seq2seq: bool = self.network.config.is_encoder_decoder
        model = model_of(parse({"kind": "transformers", "model": name}))
        self.layout = model.layout
        self.key = f"{self.title}-{model.revision[-12:]}"

    def folder(self) -> Path:
        return Path(self.name) if Path(self.name).is_dir() else Path(hf_hub_download(self.name, "config.json")).parent

    def float32_megabytes(self) -> float:
        return 4 * self.network.num_parameters() / 1e6

    def largest_error(self, turns: Iterable[Turn], each: int) -> float:
        """Between scores and a plain float32 pass, for `each` candidates of a turn, from the winner down."""
        errors = []
        for turn in turns:
            prompt = self.layout.prompt(turn.chat)
            scored = [one for one in turn.reply.candidates if one.tokens and one.score is not None]
            for one in scored[:: -(-len(scored) // each)]:
                errors.append(abs(one.score - plain.score(self.network, prompt, one.tokens)))
        return max(errors)
