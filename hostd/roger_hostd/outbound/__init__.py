"""A message's way from a session to the coordinator.

`sender` gathers sends into batches, `batch_sender` registers their senders, and `batch_log` posts and journals them.
What cannot go at once waits in the `outbox`, from which `drainer` sends it the same way.
"""
