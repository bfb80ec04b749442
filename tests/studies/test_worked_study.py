"""The manual's worked study prints the table that it shows, from fits that are right."""

import numpy as np
import pytest
from matplotlib import pyplot
from statsmodels.base.model import GenericLikelihoodModel
from statsmodels.duration.hazard_regression import PHReg

from tests.test_docs import ROOT, blocks

PAGE = ROOT / "docs" / "worked-study.md"


def run(code):
    exec("".join(code), namespace := {"__name__": "__main__"})
    return namespace


def test_the_table_is_as_shown(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run(code := blocks(PAGE, "python"))
    pyplot.close("all")
    assert "".join(code).count("\n") < 40
    assert len(printed := capsys.readouterr().out) > 500
    assert printed in PAGE.read_text("utf-8")


def test_the_fits_agree_with_statsmodels():
    page = run(blocks(PAGE, "python")[:-1])
    t, died, (_, x) = data = page["trial"](np.random.default_rng(0), shape=1.5, n=300, theta=-0.5)

    class Weibull(GenericLikelihoodModel):
        def loglikeobs(self, params):
            log_rate, k = self.exog @ params[:2], np.exp(params[2])
            return died * (log_rate + np.log(k * t ** (k - 1))) - np.exp(log_rate) * t**k

    model = Weibull(t, np.column_stack([x, np.ones(300)]), extra_params_names=["log_shape"])
    fits = {
        "weibull": model.fit([-0.5, -2.3, 0.4], method="newton", disp=False),
        "cox": PHReg(t, x[:, None], died).fit(),
    }
    for name, fit in fits.items():
        expected = {"estimate": fit.params[0], "se": fit.bse[0]}
        assert page[name](data) == pytest.approx(expected, rel=1e-4)
