"""The measured tables, each with its columns."""

from tests.audit import distributions, measured, relations

TABLES = {
    "Moments and quantiles": measured.COLUMNS,
    "Distributions and frequencies": distributions.COLUMNS,
    "Comparisons": relations.COMPARISONS,
    "Ratios, rates and dependence": relations.RATIOS,
}
ASSERTIONS = [column for columns in TABLES.values() for column in columns]
