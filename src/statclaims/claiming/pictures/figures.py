"""The figures that a claim draws for itself, with Matplotlib."""

import inspect
import io
from collections.abc import Callable
from typing import Any

from statclaims import config
from statclaims.claiming.decorators import Claim
from statclaims.reports import record
from statclaims.simulation import global_generators

# Small, with large text, so that it is legible on a phone.
_STYLE: Any = {
    "font.size": 11,
    "legend.fontsize": 10,
    "svg.fonttype": "none",
    "savefig.transparent": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def drawn_figure(draw: Callable[[Any], object], claim: Claim) -> record.Figure:
    """A faulty figure is reported in its place, and leaves the verdict alone."""
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.layout_engine import TightLayoutEngine

    caption, svg = inspect.getdoc(draw) or "", io.StringIO()
    try:
        with (
            matplotlib.rc_context({"svg.hashsalt": claim.id, **_STYLE}),
            config.settings(**claim.settings),
            config.settings(seed=config.seed_in_force()),  # restarts `sample`
            global_generators.preserving(),
        ):
            figure = Figure(figsize=(4.6, 3.3))
            draw(figure.add_subplot())
            # Once, since a layout engine would have the figure drawn twice.
            TightLayoutEngine(pad=0.4).execute(figure)
            figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # pytest's skips and failures, and SystemExit, too
        return {"caption": caption, "svg": "", "error": f"{type(error).__name__}: {error}"}
    return {"caption": caption, "svg": svg.getvalue(), "error": ""}
