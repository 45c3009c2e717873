"""Who may connect: hosts, their daemons, invitations, browsers' sign-ins, and TLS certificates."""
