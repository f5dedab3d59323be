"""`transformers.generate`, as people call it."""

import torch

from benchmarks.replies import plain
from benchmarks.replies.job import TEMPERATURE, TOP_K, Job, Sample


class Generate:
    def __init__(self, model: str) -> None:
        self._network = plain.load(model)

    def expect(self, prefix: list[int]) -> None:
        """A plain call keeps nothing between turns."""

    @torch.inference_mode()
    def sample(self, job: Job) -> list[Sample]:
        torch.manual_seed(job.seed)
        prompt = torch.tensor([job.prompt])
        result = self._network.generate(
            prompt,
            attention_mask=torch.ones_like(prompt),
            do_sample=True,
            num_return_sequences=job.samples,
            temperature=TEMPERATURE,
            top_k=TOP_K,
            top_p=1.0,
            repetition_penalty=1.0,
            max_new_tokens=job.limit,
            eos_token_id=sorted(job.end_tokens),
            pad_token_id=min(job.end_tokens),
            output_logits=True,
            return_dict_in_generate=True,
        )
        new = result.sequences[:, -len(result.logits) :]
        gains = [logits.log_softmax(-1).gather(1, new[:, [step]]) for step, logits in enumerate(result.logits)]
        samples = []
        for tokens, row in zip(new.tolist(), torch.cat(gains, 1).tolist(), strict=True):
            length = next((at + 1 for at, token in enumerate(tokens) if token in job.end_tokens), len(tokens))
            samples.append(Sample(tokens[:length], sum(row[:length])))
        return samples
