"""Wakes any terminal agent, by typing one fixed line into its pane."""
