"""`roger demo`: two stories on a throwaway fleet of real processes, with stand-ins for the agents."""
