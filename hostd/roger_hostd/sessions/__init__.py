"""This host's sessions: who they are, whether they are live, and what they are told beside their mail."""
