"""Writes: the only code that opens a transaction, queues a task or publishes an event."""
