"""Faults in real processes under a running crowd, checked against the crowd's own ledger."""
