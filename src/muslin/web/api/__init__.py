"""The HTTP API. Each call is one of Muslin's public functions."""
