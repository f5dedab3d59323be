slug: demo-static
name: "Demo: four bots on fixed contexts (model-written contexts and reference)"
kind: static
bots:
  - name: SmolLM2-135M
    kind: transformers
    model: HuggingFaceTB/SmolLM2-135M-Instruct
    system: You are a friendly chat partner. Answer in one short sentence.
    top_k: 40
  - {name: gpt2, kind: transformers, model: openai-community/gpt2, top_k: 40}
  - {name: distilgpt2, kind: transformers, model: distilbert/distilgpt2, top_k: 40}
  - {name: GenericBot, kind: generic}
contexts: contexts.jsonl
metrics: [flowscore]
items_per_participant: 20
reference: reference.jsonl
