"""Plots of a study's results, on Matplotlib axes. Matplotlib loads when the first is drawn."""
