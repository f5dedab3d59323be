"""CTranslate2. It samples by itself, and its scores are log-probabilities from before temperature and top-k."""

import json
from pathlib import Path
from typing import Any

import ctranslate2

from benchmarks.replies.job import TEMPERATURE, TOP_K, Job, Sample, shared_length


class Abilities:
    def precisions(self) -> list[str]:
        return sorted(ctranslate2.get_supported_compute_types("cpu") & {"float32", "bfloat16", "float16"})


class CTranslate2:
    """The threads are divided among `replicas`, which share the weights and divide the samples."""

    def __init__(self, folder: Path, seq2seq: bool, precision: str, threads: int, replicas: int) -> None:
        # Each replica reads the seed once, so a job's own has no use, and replicas would draw the same samples.
        if replicas == 1:
            ctranslate2.set_random_seed(0)
        kind = ctranslate2.Translator if seq2seq else ctranslate2.Generator
        self._model = kind(
            str(folder), compute_type=precision, inter_threads=replicas, intra_threads=threads // replicas
        )
        self._spellings = json.loads(next(folder.glob("*vocabulary.json")).read_bytes())
        self._ids = {spelling: id for id, spelling in enumerate(self._spellings)}
        self._seq2seq, self._replicas = seq2seq, replicas
        self._static: list[int] = []

    def expect(self, prefix: list[int]) -> None:
        """A static prompt is cached whole and can't be extended, so the chat so far becomes a new one."""
        if not self._seq2seq and prefix:
            self._static = prefix
            spelt = self._spelt(prefix)
            self._model.generate_batch([spelt[-1:]], static_prompt=spelt, max_length=1, include_prompt_in_result=False)

    def sample(self, job: Job) -> list[Sample]:
        shares = [len(range(replica, job.samples, self._replicas)) for replica in range(self._replicas)]
        pending = [self._start(job, share) for share in shares if share]
        samples = []
        for result in (one.result() for one in pending):
            if self._seq2seq:
                sequences = [[self._ids[spelling] for spelling in spelt] for spelt in result.hypotheses]
            else:
                sequences = result.sequences_ids
            samples += map(Sample, sequences, result.scores)
        return samples

    def _start(self, job: Job, count: int) -> Any:
        options = {
            "asynchronous": True,
            "beam_size": 1,
            "num_hypotheses": count,  # the prompt is read once, and its cache is then copied
            "sampling_temperature": TEMPERATURE,
            "sampling_topk": TOP_K,
            "end_token": sorted(job.end_tokens) or None,
            "return_end_token": True,
            "return_scores": True,
            "length_penalty": 0,
        }
        prompt, shortest = self._spelt(job.prompt), 0 if job.end_tokens else job.limit
        if self._seq2seq:
            options |= {"min_decoding_length": shortest, "max_decoding_length": job.limit}
            return self._model.translate_batch([prompt], **options)[0]
        warm = len(self._static) if shared_length(self._static, job.prompt[:-1]) == len(self._static) else 0
        options |= {"static_prompt": prompt[:warm] or None, "include_prompt_in_result": False}
        options |= {"min_length": shortest, "max_length": job.limit}
        return self._model.generate_batch([prompt[warm:]], **options)[0]

    def _spelt(self, ids: list[int]) -> list[str]:
        return [self._spellings[id] for id in ids]
