"""A reader and a rule table for each model format. Each is imported only when a model needs it."""
