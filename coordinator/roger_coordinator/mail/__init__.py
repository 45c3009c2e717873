"""The path of a message: `sending` accepts it, `stream` carries it to its host, and `reports` records its delivery."""
