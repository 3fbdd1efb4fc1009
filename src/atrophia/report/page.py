"""report.html: one page that needs no network and no other file."""

import base64
from collections import Counter
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from atrophia.evaluation.metrics import TITLES, confusion
from atrophia.io.files import write_bytes
from atrophia.io.study import is_simulated
from atrophia.measures.picture import OUTLINES, PICTURE
from atrophia.measures.template import TEMPLATE
from atrophia.methods.declaration import Method
from atrophia.report.charts import PALETTE, interval_chart, method_colours, roc_chart
from atrophia.report.demographics import cohort_table
from atrophia.report.weights import draw_weights
from atrophia.workflows.evaluate import Results
from atrophia.workflows.process import Processed, Status

MOST_PICTURES = 60


def write_report(results: Results, out: Path) -> None:
    pages = Environment(
        loader=PackageLoader("atrophia.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters["jpeg"] = lambda data: f"data:image/jpeg;base64,{base64.b64encode(data).decode()}"
    analysis = results.analysis
    records = analysis.processed.records
    page = pages.get_template("report.html").render(
        results=results,
        summary=results.to_dict(),
        cohort=analysis.cohort,
        study_name=analysis.cohort.study.path.resolve().name,
        simulated=is_simulated(analysis.cohort.study.path),
        today=date.today().isoformat(),
        cohort_table=cohort_table(analysis),
        metric_titles=TITLES,
        methods=[_describe(method, results) for method in analysis.methods],
        charts={"roc": roc_chart(results), "intervals": interval_chart(results)},
        palette=PALETTE,
        space=str(analysis.processed.store.references[TEMPLATE].arrays["space"]),
        sources={record.source for record in records if record.usable},
        statuses=Counter(record.status for record in records),
        flagged=[record for record in records if record.status != Status.PASSED],
        pictures=_pictures(analysis.processed),
        outlines=OUTLINES,
        plotly=get_plotlyjs(),
    )
    write_bytes(out / "report.html", page.encode())


def _describe(method: Method, results: Results) -> dict[str, Any]:
    outcomes, analysis = results.outcomes[method.name], results.analysis
    template = analysis.processed.store.references[TEMPLATE].arrays
    maps = []
    for block in method.blocks:
        # Each fold counts alike, however strongly its search regularised it.
        by_fold = [outcome.weights[block.name] for outcome in outcomes]
        weights = np.mean([each / (np.linalg.norm(each) or 1) for each in by_fold], axis=0)
        maps.append(draw_weights(block, analysis.cohort.columns[block.name], weights, template))
    return {
        "name": method.name,
        "title": method.title,
        "colour": method_colours(results)[method.name],
        "metrics": results.metrics[method.name],
        "confusion": np.sum([confusion(outcome) for outcome in outcomes], axis=0).tolist(),
        "maps": maps,
    }


def _pictures(processed: Processed) -> list[tuple[Any, bytes]]:
    """Flagged scans first, then the others from the least like the template."""
    drawn = [record for record in processed.records if not record.error]
    drawn.sort(key=lambda r: (list(Status).index(r.status), r.checks["template_correlation"]))
    return [
        (r, r.measures(processed.store)[PICTURE]["jpeg"].tobytes()) for r in drawn[:MOST_PICTURES]
    ]
