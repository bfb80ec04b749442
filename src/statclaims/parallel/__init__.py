"""Running blocks on workers, with the same results as in one process."""
