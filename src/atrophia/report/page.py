"""report.html: one page that needs no network and no other file."""

import base64
from collections import Counter, defaultdict
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from atrophia.evaluation.metrics import TITLES, confusion
from atrophia.io.files import write_bytes
from atrophia.measures.features import Block
from atrophia.measures.picture import OUTLINES, PICTURE
from atrophia.measures.template import TEMPLATE
from atrophia.methods.declaration import Family
from atrophia.methods.registry import METHODS
from atrophia.report.charts import PALETTE, interval_chart, member_chart, method_colours, roc_chart
from atrophia.report.demographics import cohort_table
from atrophia.report.vcma import atlas_pictures, selected_regions, vcma_charts
from atrophia.report.weights import draw_weights
from atrophia.workflows.evaluate import Results
from atrophia.workflows.records import Processed, Status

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
    families = [METHODS[name] for name in analysis.families]
    charts = {
        "roc": roc_chart(results),
        "intervals": interval_chart(results),
        **vcma_charts(results),
    }
    charts |= {family.name: member_chart(results, family) for family in families if family.varies}
    page = pages.get_template("report.html").render(
        results=results,
        summary=results.to_dict(),
        cohort=analysis.cohort,
        study_name=analysis.cohort.study.path.resolve().name,
        today=date.today().isoformat(),
        cohort_table=cohort_table(analysis),
        metric_titles=TITLES,
        methods=[_describe(family, results) for family in families],
        charts=charts,
        atlases=atlas_pictures(results),
        selected=selected_regions(results) if "vcma" in analysis.families else None,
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


def _describe(family: Family, results: Results) -> dict[str, Any]:
    outcomes, methods = results.pooled[family.name], results.analysis.families[family.name]
    by_title: dict[str, dict[Block, np.ndarray]] = defaultdict(dict)
    for block in () if family.varies else methods[0].blocks:
        # Each fold counts alike, however strongly its search regularised it.
        by_fold = [outcome.weights[block.name] for outcome in outcomes]
        by_title[block.title][block] = np.mean(
            [w / (np.linalg.norm(w) or 1) for w in by_fold], axis=0
        )
    return {
        "name": family.name,
        "title": family.title,
        "varies": family.varies,
        "colour": method_colours(results)[family.name],
        "metrics": results.metrics[family.name],
        "confusion": np.sum([confusion(outcome) for outcome in outcomes], axis=0).tolist(),
        "maps": [draw_weights(weights, results.analysis) for weights in by_title.values()],
    }


def _pictures(processed: Processed) -> list[tuple[Any, bytes]]:
    """Flagged scans first, then the others from the least like the template."""
    drawn = [record for record in processed.records if not record.error]
    drawn.sort(key=lambda r: (list(Status).index(r.status), r.checks["template_correlation"]))
    return [
        (r, r.measures(processed.store)[PICTURE]["jpeg"].tobytes()) for r in drawn[:MOST_PICTURES]
    ]
