"""What the daemon needs of its machine: the disk, repositories, processes, and its own folder."""
