"""Prompts, decoding, filters and ranking. Importing the package itself does not import torch."""
