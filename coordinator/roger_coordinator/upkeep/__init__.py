"""What happens because time has passed. Start reading at `sweeper`."""
