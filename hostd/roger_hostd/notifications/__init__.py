"""Tells the host's user what needs them: on their desktop, or through their `notifyCommand`."""
