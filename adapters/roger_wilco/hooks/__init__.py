"""What the adapters that work through hooks share. All of it runs at every tool call, so it imports little."""
