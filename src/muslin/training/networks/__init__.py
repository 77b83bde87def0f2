"""The papers' networks. Each is a small frozen description with a `build` method."""
