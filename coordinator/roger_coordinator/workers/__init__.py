"""Passes requests about workers to their hosts, and does what a worker's start or stop means for the fleet."""
