"""llama.cpp, through its C interface. Sequence 0 holds the chat, and the samples share its cells of the cache."""

import logging
from collections.abc import Sequence
from pathlib import Path

# torch comes first: llama.cpp then binds to the libgomp that torch has loaded, and the two share one pool of threads.
import torch  # isort: skip
import llama_cpp as llama
import numpy as np

from benchmarks.replies.job import MAX_TOKENS, Job, Sample, shared_length
from benchmarks.replies.picking import pick

LONGEST_PROMPT = 1024
GGML_TYPES = {"f16": 1, "bf16": 30}

Entry = tuple[int, int, Sequence[int]]  # a token, its position, and the sequences that it belongs to


class Abilities:
    def system(self) -> str:
        llama.llama_backend_init()
        return llama.llama_print_system_info().decode().strip(" |")


class LlamaCpp:
    def __init__(self, file: Path, cache: str, flash_attention: bool, threads: int, most_samples: int) -> None:
        logging.getLogger("llama-cpp-python").setLevel(logging.ERROR)
        llama.llama_backend_init()
        self._model = llama.llama_model_load_from_file(bytes(file), llama.llama_model_default_params())
        if not self._model:
            raise RuntimeError("llama.cpp could not load the converted model.")
        self._seq2seq = llama.llama_model_has_encoder(self._model)
        self._width = llama.llama_vocab_n_tokens(llama.llama_model_get_vocab(self._model))

        settings = llama.llama_context_default_params()
        settings.n_ctx = LONGEST_PROMPT + most_samples * MAX_TOKENS
        settings.n_batch = settings.n_ubatch = LONGEST_PROMPT
        settings.n_seq_max = most_samples + 1
        settings.n_threads = settings.n_threads_batch = threads
        settings.kv_unified = True
        settings.type_k = settings.type_v = GGML_TYPES[cache]
        settings.flash_attn_type = (
            llama.LLAMA_FLASH_ATTN_TYPE_ENABLED if flash_attention else llama.LLAMA_FLASH_ATTN_TYPE_DISABLED
        )
        self._context = llama.llama_init_from_model(self._model, settings)
        if not self._context:
            raise RuntimeError("llama.cpp refused these settings.")
        self._memory = llama.llama_get_memory(self._context)
        self._batch = llama.llama_batch_init(LONGEST_PROMPT, 0, most_samples + 1)
        self._kept: list[int] = []

    def expect(self, prefix: list[int]) -> None:
        if not self._seq2seq and prefix:
            self._read(prefix)

    def sample(self, job: Job) -> list[Sample]:
        sequences = range(1, job.samples + 1)
        logits, position = self._begin(job.prompt, sequences)
        draws = torch.rand(job.limit, job.samples, generator=torch.Generator().manual_seed(job.seed))
        samples = {sequence: Sample([], 0.0) for sequence in sequences}
        live = list(sequences)
        for step in range(job.limit):
            tokens, gains = pick(logits, draws[step, [sequence - 1 for sequence in live]])
            entries: list[Entry] = []
            for sequence, token, gain in zip(live, tokens, gains, strict=True):
                samples[sequence].tokens.append(token)
                samples[sequence].total += gain
                if token in job.end_tokens or step == job.limit - 1:
                    llama.llama_memory_seq_rm(self._memory, sequence, -1, -1)
                else:
                    entries.append((token, position + step, [sequence]))
            if not entries:
                break
            live = [sequence for _, _, (sequence,) in entries]
            logits = self._decode(entries, len(entries))
        return list(samples.values())

    def _begin(self, prompt: list[int], sequences: range) -> tuple[torch.Tensor, int]:
        """The logits [1, vocabulary] of the reply's first token, and that token's position."""
        if self._seq2seq:
            llama.llama_memory_clear(self._memory, False)
            # Cross-attention lets a sequence see only the encoder's tokens that belong to it.
            self._fill([(token, at, [0, *sequences]) for at, token in enumerate(prompt)], len(prompt))
            if status := llama.llama_encode(self._context, self._batch):
                raise RuntimeError(f"llama_encode returned {status}.")
            logits, position = self._decode([(llama.llama_model_decoder_start_token(self._model), 0, [0])], 1), 1
        else:
            logits, position = self._read(prompt), len(prompt)
        for sequence in sequences:
            llama.llama_memory_seq_cp(self._memory, 0, sequence, -1, -1)
        return logits, position

    def _read(self, tokens: list[int]) -> torch.Tensor:
        """Make sequence 0 hold these tokens, computing only those that it lacks."""
        known = shared_length(self._kept, tokens[:-1])
        llama.llama_memory_seq_rm(self._memory, 0, known, -1)
        self._kept = tokens
        return self._decode([(tokens[at], at, [0]) for at in range(known, len(tokens))], 1)

    def _decode(self, entries: list[Entry], outputs: int) -> torch.Tensor:
        """The logits of the last `outputs` entries, in llama.cpp's own buffer."""
        self._fill(entries, outputs)
        if status := llama.llama_decode(self._context, self._batch):
            raise RuntimeError(f"llama_decode returned {status}.")
        return torch.from_numpy(np.ctypeslib.as_array(llama.llama_get_logits(self._context), (outputs, self._width)))

    def _fill(self, entries: list[Entry], outputs: int) -> None:
        if len(entries) > LONGEST_PROMPT:
            raise RuntimeError(f"The prompt is over {LONGEST_PROMPT} tokens.")
        batch = self._batch
        batch.n_tokens = len(entries)
        for at, (token, position, sequences) in enumerate(entries):
            batch.token[at], batch.pos[at], batch.n_seq_id[at] = token, position, len(sequences)
            batch.logits[at] = at >= len(entries) - outputs
            places = batch.seq_id[at]
            for place, sequence in enumerate(sequences):
                places[place] = sequence
