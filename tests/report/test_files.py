"""What leaves the page: files for a paper, and the results in a notebook."""

import base64
import re
import runpy
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import matplotlib.figure
import numpy as np
import pytest
import statsmodels.formula.api as smf
from simulations import region_table
from statsmodels.stats.multitest import multipletests

import atrophia
from atrophia.anatomy import HEAD_SIZE
from atrophia.measures.references import TEMPLATE
from atrophia.methods import baselines
from atrophia.methods.declaration import NEEDS_TABLE, Family
from atrophia.methods.registry import METHODS
from atrophia.report.bibliography import Citations, known_works
from atrophia.report.colours import Scale
from atrophia.report.figures import Figure
from atrophia.report.sections import Section
from atrophia.report.slices import panels, regions_on_brain

ODD_CLASS = "=$x$ <b>&_"
TABLE = region_table(90, ("CN", "MCI", ODD_CLASS), effect=2.5, sites=2)


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("files") / "out"


@pytest.fixture(scope="module")
def results(out):
    TABLE.to_csv(out.parent / "table.csv", index=False)
    options = {"covariates": "age,site", "methods": "logistic,gdca", "folds": 3, "jobs": 1}
    classes = ["CN", "MCI", ODD_CLASS]
    return atrophia.evaluate(
        out.parent / "table.csv", out, target="diagnosis", classes=classes, **options
    )


def test_statistics_equal_statsmodels(results, out, read_tsv):
    found, people = read_tsv(out / "statistics.tsv"), TABLE[TABLE.diagnosis != "MCI"]
    assert list(found)[:6] == ["measure", "effect", "low", "high", "p", "q"]
    assert set(found.measure) == set(TABLE.columns[6:])
    for row in found[::9].itertuples():
        y = people[row.measure]
        y = np.log(y / people[HEAD_SIZE] + 1e-5) if row.kind == "volume" else y
        table = people.assign(y=y, last=1 * (people.diagnosis != "CN"))
        fit = smf.ols("y ~ last + age + site", table).fit()
        expected = fit.params["last"] / np.sqrt(fit.scale), fit.pvalues["last"]
        assert (row.effect, row.p) == pytest.approx(expected)
    np.testing.assert_allclose(found.q, multipletests(found.p, method="fdr_bh")[1], rtol=1e-8)
    assert (found.query("measure.str.contains('Hippocampus')").high < -1).all()


def test_the_page_shows_the_very_files_and_users_text_stays_text(results, out):
    page = (out / "report.html").read_text(encoding="utf-8")
    shown = {base64.b64decode(each) for each in re.findall(r'svg\+xml;base64,([^"]*)', page)}
    assert shown == {file.read_bytes() for file in out.glob("figures/*.svg")}
    assert {"roc", "forest-volume", "cortex-thickness", "gdca-roc"} < set(results.figures)
    assert set(re.findall('id="table-([^"]*)', page)) == {f.stem for f in out.glob("tables/*.tsv")}
    assert "<script" not in page and ODD_CLASS not in page
    texts = list(ElementTree.parse(out / "figures/confusion.svg").getroot().itertext())
    assert ODD_CLASS in texts
    assert f"\t'{ODD_CLASS}" in (out / "tables/table1.tsv").read_text(encoding="utf-8")


def test_each_figure_has_a_plot_method_and_fits_a_journal(results, check_layout):
    plots = [name for name in dir(results) if name.startswith("plot_")]
    assert len(plots) == len(results.figures)
    for name in plots:
        canvas = getattr(results, name)()
        assert isinstance(canvas, matplotlib.figure.Figure)
        check_layout(canvas)
    with pytest.raises(AttributeError, match=r"no plot_kaplan_meier.*plot_roc"):
        results.plot_kaplan_meier()


def test_results_are_short_in_a_notebook_and_their_tables_tidy(results):
    assert len(repr(results)) < 1500
    assert len(results._repr_html_()) < 3000 and ODD_CLASS not in results._repr_html_()
    table = results.tables["performance"].set_index(["method", "metric"])
    assert table.index.is_unique
    assert table.loc[("gdca", "auc"), "low"] == results.metrics["gdca"]["auc"].low


def test_the_methods_text_and_the_bibtex_cite_the_same_works(results, out):
    text = (out / "methods.txt").read_text(encoding="utf-8").partition("References")[0]
    keys = re.findall(r"@\w+\{(\w+),", bibtex := (out / "references.bib").read_text("ascii"))
    cited = set(re.findall(r"[(;] ?([A-Z][\w .]+, \d{4})", text))
    assert cited == {known_works()[key].short for key in keys}
    assert {"fang2020", "johnson2007", "dukart2011", "benjamini1995"} <= set(keys)
    assert "volume = {344},\n  pages = {108856}" in bibtex


def test_every_method_cites_complete_references():
    cite = Citations()
    for family in METHODS.values():
        cite(*family.sources)
    assert set(cite.cited) <= set(known_works())
    cite(*known_works())
    assert cite.bibtex.isascii() and cite.bibtex.count("{") == cite.bibtex.count("}")
    assert all(w.year and w.pages and (w.journal or w.booktitle) for w in cite.cited.values())


def test_the_fourth_ventricle_is_drawn_in_a_brain_that_has_its_cerebellum(results):
    references = {TEMPLATE: results.references[TEMPLATE]}
    for region in ("4th-Ventricle", "Left-Cerebellum-Cortex"):
        volume = regions_on_brain({region: 1.0}, references)
        pictures = [
            pixels.astype(int) for pixels, *_ in panels(volume, references, Scale("", (-1, 1)))
        ]
        assert sum((pixels[..., 0] > pixels[..., 2] + 100).sum() for pixels in pictures) > 75


def test_a_sixth_method_defined_in_one_module_appears_with_its_figure(
    evaluate, tmp_path, monkeypatch
):
    def build(available):
        return (baselines.logistic("sixth", available.table[0]),)

    def section(results):
        costs = [outcome.chosen["C"] for outcome in results.outcomes["sixth"]]
        figure = Figure("sixth-costs", "C by fold.", lambda canvas: canvas.subplots().plot(costs))
        return Section("sixth", "A sixth method", ["It is logistic regression.", figure])

    family = Family(
        "sixth", "Sixth", build, NEEDS_TABLE, summary="{x}", sources=("Notes & 5%",), report=section
    )
    monkeypatch.setitem(METHODS, "sixth", family)
    results = evaluate(region_table(40, measures=()), tmp_path / "out", methods="sixth")
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert '<h2 id="sixth">A sixth method</h2>' in page and "C by fold." in page
    assert (
        base64.b64encode((tmp_path / "out/figures/sixth-costs.svg").read_bytes()).decode() in page
    )
    assert len(results.plot_sixth_costs().axes[0].lines[0].get_ydata()) == 4
    assert r"title = {{Notes \& 5\%}}" in results.bibtex


def test_declaring_methods_and_figures_imports_no_plotting_library():
    code = (
        "import sys, atrophia.methods.registry, atrophia.report.sections;"
        "sys.exit(any(name in sys.modules for name in ('matplotlib', 'plotly')))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.slow
def test_the_example_goes_from_tables_to_figures(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    example = Path(__file__).parents[2] / "examples/tables_to_figures.py"
    runpy.run_path(str(example), run_name="__main__")
    assert "Hippocampus" in capsys.readouterr().out
    assert (tmp_path / "roc.pdf").read_bytes().startswith(b"%PDF")
    assert "Left" in (tmp_path / "forest.svg").read_text(encoding="utf-8")
