"""Ways to execute a model while an observer watches. They share no code with the shape rules."""
