"""The methods paragraphs, which say only what this run did, and the works that they cite."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version

from atrophia.evaluation.results import Results
from atrophia.evaluation.statistics.hotelling import PERMUTATIONS
from atrophia.io.labels import is_site
from atrophia.io.scans import Kind
from atrophia.measures import mni
from atrophia.measures.references import PET_SETTINGS, TEMPLATE
from atrophia.processing.region_table import OURS
from atrophia.report.bibliography import Citations
from atrophia.report.pet_section import pet_procedure
from atrophia.report.tasks.view import TaskView
from atrophia.report.wording import block_title, capitalised, in_words, method_title, sentences
from atrophia.surfaces.tube import ALONG, AROUND
from atrophia.tasks.task import INNER_FOLDS


@dataclass(frozen=True)
class Procedure:
    paragraphs: list[str]
    citations: Citations

    def __str__(self) -> str:
        return "\n\n".join([*self.paragraphs, "References", *self.citations.references]) + "\n"


def describe_procedure(
    view: TaskView, simulated: bool, regional: bool, maps: Sequence[str]
) -> Procedure:
    """`regional` and `maps` say which statistics there are."""
    results, cite = view.results, Citations()
    paragraphs = [
        sentences(
            "These data are simulated." * simulated, *_measures(results, cite), *_people(results)
        ),
        sentences(*_methods(results, cite), *_evaluation(view, cite)),
        sentences(*_statistics(view, cite, regional, maps)),
        f"The software was Atrophia {version('atrophia')}.",
    ]
    return Procedure([paragraph for paragraph in paragraphs if paragraph], cite)


def _measures(results: Results, cite: Citations) -> Iterator[str]:
    study, processed, references = results.cohort.study, results.processed, results.references
    blocks = {block.name for method in results.methods for block in method.blocks}
    if study.kind == Kind.T1:
        sources = {processed.records[index].source for index in results.cohort.scans}
        ways = ["from a supplied segmentation"] * ("supplied" in sources)
        if "network" in sources:
            ways.append(
                f"by brainchop's MindSnap network {cite('masoud2023')}, with the cortex divided "
                f"into the Desikan–Killiany regions {cite('desikan2006')}"
            )
        yield f"Each T1-weighted scan was set upright and labelled {', or '.join(ways)}."
        yield (
            "Shading was removed with a polynomial fitted to white matter, and tissue fractions "
            "were estimated from intensities and labels."
        )
        if "network" in sources:
            yield (
                "The network's boundaries of the hippocampi, amygdalae and lateral ventricles were "
                "then set on the image's intensities, in fractions of a voxel."
            )
        atlases = sum("from_template" in each.arrays for each in references.values())
        if "voxels" in blocks or atlases:
            template = "a template averaged from a few of the brains"
            if references[TEMPLATE].arrays["space"] == mni.SPACE:
                template = f"the MNI152 2009a symmetric template {cite('fonov2011')}"
            yield (
                "The cerebrum was registered, affinely and then diffeomorphically, to "
                + in_words([template, *[f"each of {atlases} atlases"] * bool(atlases)])
                + ", and its grey matter carried over with its total preserved."
            )
    origins = processed.regions.sources
    for measure, origin in origins.items():
        if measure and not origin.startswith(OURS):
            yield f"Regional {measure.replace('suvr', 'SUVR')} came from {origin}."
    if origins.get("thickness") == OURS:
        yield f"Cortical thickness was measured by projection {cite('dahnke2013')}."
    if origins.get("suvr", "").startswith(OURS) and any(scan.pet for scan in study.scans):
        yield pet_procedure(study.kind, study.tracer, references[PET_SETTINGS].arrays)
    if blocks & {"morphometry", "deformity_spectrum"}:
        yield (
            f"Each hippocampal surface was mapped conformally to a {ALONG} × {AROUND} grid and "
            "registered to a template."
        )
    if study.kind in (Kind.T1, Kind.MASKS):
        yield f"None of these steps saw anyone's {results.cohort.target}."


def _people(results: Results) -> Iterator[str]:
    cohort, target = results.cohort, results.cohort.settings.target
    if target.until:
        yield (
            f"The event was {target.title} at a later visit. Everyone else was censored at their "
            "last visit, and people who had already reached it were left out."
        )
    if within := target.within:
        yield (
            f"Progression was counted within {within} months, and people were called stable only "
            "if followed that long."
        )
    if cohort.matched_on:
        yield f"Classes were matched one to one on {in_words(cohort.matched_on)}."


def _methods(results: Results, cite: Citations) -> Iterator[str]:
    clauses = []
    for name, methods in results.families.items():
        family = results.family(name)
        blocks = in_words(dict.fromkeys(block_title(results, b) for b in methods[0].blocks))
        summary = family.summary.replace("{blocks}", blocks) or family.title
        clauses.append(sentences(f"{name}, {summary}", cite(*family.sources)))
    yield f"The method{'s were' if clauses[1:] else ' was'}: {'; '.join(clauses)}."
    if baselines := [method_title(results, name).lower() for name in results.baselines]:
        yield f"As baselines, linear models were fitted to {', and to '.join(baselines)}."


def _evaluation(view: TaskView, cite: Citations) -> Iterator[str]:
    results, design, words = view.results, view.results.design, view.words
    data, covariates = results.cohort.data, results.cohort.data.covariates
    counts = sorted({results.n_scored[name] for name in results.families})
    people = " to ".join(f"{count:,}" for count in dict.fromkeys([counts[0], counts[-1]]))
    strata = view.task.strata(data.labels[data.testable], design.folds)
    yield (
        f"Each method was tested on {people} people by {design.describe()} (seed {design.seed})"
        + f", stratified by {words.strata}" * (not design.by_site and len(set(strata)) > 1)
        + ", with all scans of a person on one side of every split."
    )
    if counts[1:]:
        yield "A method was scored only on people who had its data and were not its atlases."
    for site in filter(is_site, covariates):
        yield (
            f"In every split, the training people's features were harmonised across {site} by "
            f"ComBat {cite('johnson2007')}, without regard to {results.cohort.target}"
            + (
                "; the held-out site could not be, and was used as it is."
                if design.by_site
                else ", and the same correction was applied to the test people."
            )
        )
    if regressed := [name for name in covariates if not is_site(name)]:
        yield (
            f"In every split, {in_words(regressed)} {'were' if regressed[1:] else 'was'} regressed "
            f"out of the features with slopes from {words.controls} {cite('dukart2011')}."
        )
    yield f"Within each training set, {INNER_FOLDS} inner folds chose any settings that were open."
    yield view.procedure(cite)
    if results.differences:
        yield (
            f"Comparisons of {results.differences[0].first} with the rest used the corrected "
            f"t-test {cite('nadeau2003')}. Their p-values were adjusted among the baselines and, "
            f"apart, among the other methods {cite('holm1979')}."
        )
    if design.permutations:
        yield (
            f"p-values against chance come from {design.permutations:,} repetitions of the whole "
            "evaluation with shuffled targets."
        )


def _statistics(
    view: TaskView, cite: Citations, regional: bool, maps: Sequence[str]
) -> Iterator[str]:
    covariates = view.results.cohort.data.covariates
    after = f", with {in_words(covariates)} in the model" if covariates else ""
    if regional or maps:
        yield "Apart from the cross-validation, statistics were computed with nobody held out."
    if regional:
        yield (
            f"For each regional measure, the effect was {view.words.effect_in_full}{after}. The "
            f"false discovery rate was controlled over all measures {cite('benjamini1995')}."
        )
    if maps:
        places = {
            "density": "grey-matter density at each voxel",
            "thickness": "thickness at each vertex",
        }
        tested = capitalised(in_words(places[name] for name in maps))
        yield (
            f"{tested} {'were' if maps[1:] else 'was'} tested by a linear model{after}. The "
            "family-wise error of a map was controlled by the largest |t| in each of "
            f"{PERMUTATIONS} permutations {cite('winkler2014')}."
        )
