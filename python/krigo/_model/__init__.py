"""What a model is made of: input map, response map, noise and trend."""
