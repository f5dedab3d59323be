"""DialoFlow (Li et al. 2021, arXiv 2106.02227): a language model that predicts how a message will move the dialogue."""

from bots.models.dialoflow.influences import FlowReader, load_flow

__all__ = ["FlowReader", "load_flow"]
