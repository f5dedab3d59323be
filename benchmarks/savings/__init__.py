"""The labels that each way of spending less needs, at the same power, and what it does to the errors."""
