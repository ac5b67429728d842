"""What the command says of a spectrum: the numbers in its JSON, and the summary made of them."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from kforest._support.typing import FloatArray
from kforest.spectrum import Spectrum

Table: TypeAlias = dict[str, FloatArray]  # columns, by their names in the JSON

_GRID_FRACTIONS = np.linspace(0, 1, 101)
_SUMMARY_FRACTIONS = [0.001, 0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99]
_PAST_JUMP = 1e-9  # relative: the CDF is read just above an eigenvalue, which rounding may move
_UNRESOLVED = 2  # the ratio of the ends of an interval that locates no eigenvalue
# Significant digits of t in the table, of an estimated eigenvalue, of an exact one, and of float64.
_TABLE_DIGITS, _ESTIMATE_DIGITS, _EXACT_DIGITS, _ALL_DIGITS = 4, 5, 7, 15
_HEADINGS = {"cdf": "estimate", "cdf_lower": "95% lower", "cdf_upper": "95% upper"}


def extremes(spectrum: Spectrum) -> dict[str, list[float]]:
    """The least eigenvalue, but for a Laplacian's zeros, and the largest, with their intervals."""
    least = "least_positive" if spectrum.laplacian else "least"
    ranks = [min(int(spectrum.count(0, 0)), spectrum.n_nodes - 1) if spectrum.laplacian else 0, -1]
    rows = np.c_[spectrum.eigenvalues(ranks), *spectrum.interval(lambda s: s.eigenvalues(ranks))]
    return dict(zip((least, "largest"), rows.tolist(), strict=True))


def curves(spectrum: Spectrum, exact: Spectrum | None) -> Table:
    """The CDF at points that are dense along both of its axes, however skewed it is."""
    least, most = spectrum.eigenvalues([0, -1])
    t = np.union1d(least + _GRID_FRACTIONS * (most - least), _quantiles(spectrum, _GRID_FRACTIONS))
    return _cdf(spectrum, exact, t)


def errors(spectrum: Spectrum, exact: Spectrum, curves: Table) -> dict[str, float]:
    """How far the estimate is from the truth, in the CDF and in the eigenvalues."""
    gaps = np.abs(curves["cdf"] - curves["exact_cdf"])
    truth = exact.eigenvalues()
    scale = truth
    if not exact.laplacian:  # an eigenvalue near 0 is one like any other
        scale = np.full(len(truth), min(abs(truth).max(), _width(exact)))
    relative = np.abs(spectrum.eigenvalues() - truth)[scale > 0] / scale[scale > 0]
    return {
        "mean_cdf_error": float(gaps.mean()),
        "max_cdf_error": float(gaps.max()),
        "eigenvalue_error": float(relative.mean()) if relative.size else 0.0,
    }


def summary(facts: dict[str, Any], spectrum: Spectrum, exact: Spectrum | None) -> str:
    """The `facts` in words, and the CDF at a few quantiles."""
    table = _cdf(spectrum, exact, _quantiles(spectrum, _SUMMARY_FRACTIONS))
    extra = _extra_digits(spectrum, table["t"])
    if spectrum.laplacian:
        size = "graph     nodes {n_nodes:,}, edges {n_edges:,}, total weight {total_weight:,.10g}"
        least = f"least > 0 {_eigenvalue(facts['least_positive'], extra)}"
    else:
        size = "matrix    rows {n_nodes:,}, coupled pairs {n_edges:,}"
        least = f"least     {_eigenvalue(facts['least'], extra)}"
    depth = "; resolved down to {q_min:.3g}" if spectrum.q_min else ""
    lines = [
        "source    {source}",
        size + ", components {n_components:,}",
        f"estimate  {subject(spectrum.laplacian)}, "
        + "method {method}, seed {seed}, in {seconds:.3f} s"
        + (depth if len(spectrum.knots) else "; every eigenvalue is exact"),
        "used      {measurements}",
        least,
        f"largest   {_eigenvalue(facts['largest'], extra)}",
    ]
    columns = {heading: table[name] for name, heading in _HEADINGS.items()}
    if exact is not None:
        lines += [
            "exact     by diagonalisation, in {exact_seconds:.3f} s",
            "error     CDF {mean_cdf_error:.4f} on average, {max_cdf_error:.4f} at most; "
            "eigenvalues {eigenvalue_error:.2%} on average",
        ]
        columns |= {"exact": table["exact_cdf"], "error": abs(table["cdf"] - table["exact_cdf"])}
    lines += ["", "fraction of the eigenvalues <= t"]
    lines.append("t".rjust(11 + extra) + "".join(f"{heading:>11}" for heading in columns))
    for t, *values in zip(table["t"], *columns.values(), strict=True):
        point = _number(t, _TABLE_DIGITS + extra).rjust(11 + extra)
        lines.append(point + "".join(f"{value:11.4f}" for value in values))
    return "\n".join(lines).format(**facts)


def subject(laplacian: str | None) -> str:
    return f"{laplacian} Laplacian" if laplacian else "symmetric matrix"


def _quantiles(spectrum: Spectrum, fractions: ArrayLike) -> FloatArray:
    ranks = np.round(np.multiply(fractions, spectrum.n_nodes - 1)).astype(int)
    return np.unique(spectrum.eigenvalues(ranks))


def _width(spectrum: Spectrum) -> float:
    """The distance from the least eigenvalue to the largest, which no diagonal offset changes."""
    return float(np.ptp(spectrum.eigenvalues([0, -1])))


def _cdf(spectrum: Spectrum, exact: Spectrum | None, t: FloatArray) -> Table:
    t = t + _PAST_JUMP * np.minimum(abs(t), _width(spectrum))
    lower, upper = spectrum.cdf_interval(t)
    table = {"t": t, "cdf": spectrum.cdf(t), "cdf_lower": lower, "cdf_upper": upper}
    return table if exact is None else table | {"exact_cdf": exact.cdf(t)}


def _extra_digits(spectrum: Spectrum, t: FloatArray) -> int:
    """The leading digits that all eigenvalues share, and more if two of `t` would print alike."""
    digits = _TABLE_DIGITS + spectrum._shared_digits
    while digits < _ALL_DIGITS and len({_number(x, digits) for x in t}) < len(t):
        digits += 1
    return int(digits - _TABLE_DIGITS)


def _eigenvalue(with_interval: list[float], extra_digits: int) -> str:
    value, lower, upper = with_interval
    if lower == upper:
        return _number(value, _EXACT_DIGITS + extra_digits)
    is_wide = upper > _UNRESOLVED * lower if upper > 0 else lower < _UNRESOLVED * upper
    remark = "; not resolved by this method and effort" if is_wide else ""
    texts = [_number(x, _ESTIMATE_DIGITS + extra_digits) for x in with_interval]
    return "{} (95%: {} to {}{})".format(*texts, remark)


def _number(value: float, digits: int) -> str:
    return f"{value:.{min(digits, _ALL_DIGITS)}g}"
