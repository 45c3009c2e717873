"""Queues: their members, the dispatch of waiting tasks, and reassignment. The rules are in `roger_contract.jobs`."""
