"""The web page and the HTTP API."""

from muslin.web.server import make_app, serve

__all__ = ["make_app", "serve"]
