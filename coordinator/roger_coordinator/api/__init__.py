"""The HTTP server: routes, authentication, and the limits on each connection."""
