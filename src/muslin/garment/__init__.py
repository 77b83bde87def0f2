"""Find a garment on a person, flatten it and describe it."""
