"""Workers: harnesses that this daemon starts in tmux, and that outlive it."""
