"""Mutation testing: plant one fault at a time in the user's code, and see if a claim catches it."""
