"""Who may connect: hosts, their daemons, invitations, tokens, and TLS."""
