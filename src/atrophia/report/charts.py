"""Plotly figures, as the plain dictionaries that plotly.js takes."""

from dataclasses import astuple
from itertools import cycle
from typing import Any

import numpy as np

from atrophia.evaluation.metrics import TITLES, Estimate, mean_roc
from atrophia.methods.declaration import Family
from atrophia.workflows.evaluate import Results

#: Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
_COMPARED = ("auc", "balanced_accuracy", "sensitivity", "specificity")
_UNIT = [-0.02, 1.02]
_CORNER = {"x": 0.97, "y": 0.04, "xanchor": "right"}


def chart(traces: list[dict[str, Any]], **layout: Any) -> dict[str, Any]:
    common = {
        "font": {"family": "system-ui, sans-serif", "size": 13, "color": "#1f2933"},
        "margin": {"l": 60, "r": 15, "t": 10, "b": 60},
        "showlegend": True,
        "height": 380,
    }
    return {"data": traces, "layout": common | layout}


def axis(title: str = "", **style: Any) -> dict[str, Any]:
    return {
        "title": {"text": title},
        "gridcolor": "#e8eaed",
        "zeroline": False,
        "fixedrange": True,
        **style,
    }


def method_colours(results: Results) -> dict[str, str]:
    return dict(zip(results.analysis.families, cycle(PALETTE)))


def roc_chart(results: Results) -> dict[str, Any]:
    rates = np.linspace(0, 1, 201)
    chance = {"color": "#9aa5b1", "dash": "dot", "width": 1}
    traces = [{"x": [0, 1], "y": [0, 1], "mode": "lines", "line": chance, "showlegend": False}]
    for name, colour in method_colours(results).items():
        traces.append({
            "x": [0, *rates.round(4)],
            "y": [0, *mean_roc(results.pooled[name], rates).round(4)],
            "mode": "lines",
            "line": {"color": colour, "width": 2.5},
            "name": f"{name}, AUC {results.metrics[name]['auc'].value:.2f}",
        })  # fmt: skip
    across, up = axis("1 − specificity", range=_UNIT), axis("Sensitivity", range=_UNIT)
    return chart(traces, xaxis=across, yaxis=up, legend=_CORNER)


def interval_chart(results: Results) -> dict[str, Any]:
    titles = [TITLES[key].replace(" ", "<br>") for key in _COMPARED]
    return _intervals(
        titles,
        {
            name: [results.metrics[name][key] for key in _COMPARED]
            for name in results.analysis.families
        },
    )


def member_chart(results: Results, family: Family) -> dict[str, Any]:
    """The metrics of each method in a family that varies."""
    names = [method.name for method in results.analysis.families[family.name]]
    return _intervals(
        [name.removeprefix(f"{family.name}-") for name in names],
        {TITLES[key]: [results.metrics[name][key] for name in names] for key in _COMPARED},
        family.varies.capitalize(),
    )


def _intervals(
    ticks: list[str], series: dict[str, list[Estimate]], across: str = ""
) -> dict[str, Any]:
    traces = []
    for (name, estimates), colour in zip(series.items(), cycle(PALETTE)):
        values, lows, highs = np.array([astuple(estimate) for estimate in estimates]).T
        bars = {"array": (highs - values).tolist(), "arrayminus": (values - lows).tolist()}
        traces.append({
            "x": ticks,
            "y": values.round(4).tolist(),
            "error_y": {**bars, "width": 0, "thickness": 1.5},
            "mode": "markers",
            "marker": {"color": colour, "size": 8},
            "hoverinfo": "y+name",
            "name": name,
            "offsetgroup": name,
        })  # fmt: skip
    return chart(
        traces,
        scattermode="group",
        scattergap=0.35,
        xaxis=axis(across, type="category", showgrid=False),
        yaxis=axis(range=_UNIT),
        legend={"orientation": "h", "y": 0.02, "yanchor": "bottom"},
    )
