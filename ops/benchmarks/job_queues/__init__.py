"""The job queues that are compared. Each is driven by its own asyncio client, through the same few calls."""
