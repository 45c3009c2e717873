"""A message's way from the coordinator to a session, and the proof that it arrived.

`intake` commits what the stream brings, and `offers` or `leases` give it to the session. `evidence` finds it in the
transcript when the `watcher` sees a change, and `reporter` tells the coordinator.
"""
