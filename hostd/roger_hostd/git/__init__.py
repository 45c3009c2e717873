"""What git says about a checkout: its status, what has changed in it, and whether a commit is pushed."""
