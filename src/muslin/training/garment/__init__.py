"""The recipes behind flatten and garment search."""
