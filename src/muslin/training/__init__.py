"""All that needs torch: networks, losses, recipes, the loop, export and import."""
