"""Plotly figures, as the plain dictionaries that plotly.js takes."""

from dataclasses import astuple
from itertools import cycle
from typing import Any

import numpy as np

from atrophia.evaluation.metrics import TITLES, mean_roc
from atrophia.workflows.evaluate import Results

#: Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_COMPARED = ("auc", "balanced_accuracy", "sensitivity", "specificity")
_GRID = {"gridcolor": "#e8eaed", "zeroline": False, "fixedrange": True}
_LAYOUT = {
    "font": {"family": "system-ui, sans-serif", "size": 13, "color": "#1f2933"},
    "margin": {"l": 60, "r": 15, "t": 10, "b": 60},
    "showlegend": True,
    "height": 380,
}


def method_colours(results: Results) -> dict[str, str]:
    return dict(zip(results.metrics, cycle(PALETTE)))


def roc_chart(results: Results) -> dict[str, Any]:
    rates = np.linspace(0, 1, 201)
    chance = {"color": "#9aa5b1", "dash": "dot", "width": 1}
    traces = [
        {
            "x": [0, 1],
            "y": [0, 1],
            "mode": "lines",
            "line": chance,
            "name": "chance",
            "hoverinfo": "skip",
        }
    ]
    for name, colour in method_colours(results).items():
        traces.append({
            "x": [0, *rates.round(4)],
            "y": [0, *mean_roc(results.outcomes[name], rates).round(4)],
            "mode": "lines",
            "line": {"color": colour, "width": 2.5},
            "name": f"{name}, AUC {results.metrics[name]['auc'].value:.2f}",
        })  # fmt: skip
    axis = {**_GRID, "range": [-0.02, 1.02], "constrain": "domain"}
    layout = {
        "xaxis": {**axis, "title": {"text": "1 − specificity"}},
        "yaxis": {**axis, "title": {"text": "Sensitivity"}},
        "legend": {"x": 0.97, "y": 0.04, "xanchor": "right", "traceorder": "reversed"},
    }
    return {"data": traces, "layout": _LAYOUT | layout}


def interval_chart(results: Results) -> dict[str, Any]:
    traces = []
    for name, colour in method_colours(results).items():
        values, lows, highs = np.array([astuple(results.metrics[name][key]) for key in _COMPARED]).T
        traces.append({
            "x": [TITLES[key].replace(" ", "<br>") for key in _COMPARED],
            "y": values.round(4).tolist(),
            "error_y": {"array": (highs - values).tolist(), "arrayminus": (values - lows).tolist()},
            "mode": "markers",
            "marker": {"color": colour, "size": 10},
            "hoverinfo": "y+name",
            "name": name,
            "offsetgroup": name,
        })  # fmt: skip
    layout = {
        "scattermode": "group",
        "scattergap": 0.55,
        "xaxis": {"fixedrange": True, "showgrid": False},
        "yaxis": {**_GRID, "range": [-0.02, 1.02]},
        "legend": {"x": 0.97, "y": 0.04, "xanchor": "right"},
    }
    return {"data": traces, "layout": _LAYOUT | layout}
