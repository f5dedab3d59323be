"""The architectures that `turnmark train` makes, one paper each."""
