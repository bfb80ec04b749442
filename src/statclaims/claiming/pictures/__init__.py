"""A claim's pictures: its assertions measured on fresh rows, along each of its parameters."""
