"""Does what is due because time has passed. Start reading at `sweeper`."""
