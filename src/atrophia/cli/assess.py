"""`atrophia assess`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import atrophia
from atrophia.cli import display, options
from atrophia.cli.context import finish, parsed

if TYPE_CHECKING:
    from atrophia.workflows.assess import Assessed

_Age = Annotated[
    float | None, typer.Option(metavar="YEARS", help="The age at the scan, for one scan.")
]
_Sex = Annotated[str | None, typer.Option(metavar="F|M", help="The sex, for one scan.")]
_Controls = Annotated[
    Path | None,
    typer.Option(
        metavar="STUDY", help="Healthy people from your scanner or program, to recentre the norms."
    ),
]


def assess(
    context: typer.Context,
    study: options.Study,
    out: options.Out,
    age: _Age = None,
    sex: _Sex = None,
    labels: options.Labels = None,
    controls: _Controls = None,
    tables: options.Tables = None,
    orientation: options.Orientation = "",
    tracer: options.Tracer = "",
    pet_only: options.PetOnly = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Compare one scan, or each of a study, with healthy people of the same age."""
    loaded, settings = parsed(context)
    assessed = atrophia.assess(loaded, out, progress=display.progress, **settings)
    if len(assessed.scans) == 1:
        _show_one(assessed)
    else:
        _show_many(assessed)
    display.out.print(f"Centiles: {out / 'centiles.tsv'}\nPage: {out / 'report.html'}")
    finish(assessed.failed)


def _show_one(assessed: "Assessed") -> None:
    from atrophia.report.person import assessed_pages
    from atrophia.report.person_page.sentences import findings, model_card

    (page,) = assessed_pages(assessed, pictures=False)
    display.out.print(*findings(page, "clinician"), sep="\n")
    if (result := page["result"]) and not assessed.failed:
        display.out.print(f"{result['title']}: {model_card(result, 'clinician').in_a_line()}")


def _show_many(assessed: "Assessed") -> None:
    table, found = assessed.table, assessed.centiles
    if len(table) <= display.MOST_ROWS:
        ids = table.columns[: table.columns.get_loc("method")].tolist()
        hippocampi = found.loc[found["measure"] == "Hippocampi", [*ids, "centile"]]
        shown = table[ids].merge(hippocampi, how="left").join(table[["p_AD", "verdict"]])
        shown = shown.rename(columns={"centile": "hippocampi_centile"}).round(2)
        if len(amyloid := found.loc[found["measure"] == "centiloid", [*ids, "value"]]):
            shown = shown.merge(amyloid.rename(columns={"value": "centiloid"}), how="left")
            shown = shown.dropna(axis=1, how="all")
        display.out.print(shown.to_string(index=False, na_rep="–"))
    with_centiles = assessed.comparison.z_scores.iloc[assessed.scans].notna().any(axis=1).sum()
    display.out.print(
        f"Of {len(table):,} scans, {with_centiles:,} have centiles and "
        f"{table['p_AD'].count():,} a probability."
    )
    reasons = table.loc[table["p_AD"].isna(), "warning"].value_counts()
    for reason, count in reasons.head(5).items():
        display.out.print(f"No probability for {count:,}: {reason}.", style="dim")
