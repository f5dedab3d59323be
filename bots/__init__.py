"""Text in, text out: the systems under evaluation, and scores that need their models."""

from bots.interface import Bot, BotError, Candidate, Reply
from bots.loading import load, measure_perplexity
from bots.processor import background

__all__ = ["Bot", "BotError", "Candidate", "Reply", "background", "load", "measure_perplexity"]
