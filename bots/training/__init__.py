"""One training loop for every model. Importing the package itself does not import torch."""
