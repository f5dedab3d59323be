"""Records in, numbers out. No Django and no torch."""
