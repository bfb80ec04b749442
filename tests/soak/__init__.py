"""The guards on sound simulators, over many seeds: `python -m tests.soak`."""
