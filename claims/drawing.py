"""The one picture that most claims draw: simulated points over the curve from theory."""

import numpy as np


def points_over_curve(ax, x, samples, curve_x, curve_y, *, label=""):
    """Draw the mean ± 2 standard errors of each sample at its x, over the theory's curve.

    `samples` holds one array of replications for each x. Each call on the same Axes takes the
    next colour, marker and dash pattern, so that series can be told apart without colour.
    """
    series = len(ax.containers)
    colour = f"C{series}"
    marker = "os^Dv"[series % 5]
    dashes = ["-", "--", "-.", ":"][series % 4]

    means = [np.mean(rows) for rows in samples]
    errors = [2 * np.std(rows, ddof=1) / np.sqrt(len(rows)) for rows in samples]
    points = {"color": colour, "marker": marker, "markerfacecolor": "white"}
    [curve] = ax.plot(curve_x, curve_y, color=colour, linestyle=dashes)
    bars = ax.errorbar(x, means, yerr=errors, linestyle="none", capsize=3, **points)
    if label:  # one entry for both, or the legend would cover the data
        ax.plot([], [], linestyle=dashes, label=label, **points)
        ax.set_title("lines: theory; points: simulated ± 2 SE", loc="right", fontsize="small")
    else:
        curve.set_label("theory")
        bars.set_label("simulated ± 2 SE")
    ax.legend()
