"""Who is there: a session's arrival, names, presence and end."""
