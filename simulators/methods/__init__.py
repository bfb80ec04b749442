"""The algorithms and laws that the topics share."""
