"""From a study's scans to their measures, quality checks and tables."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from atrophia.errors import InputError, ScanError
from atrophia.imaging.threads import map_threads
from atrophia.io.freesurfer import read_stats, surface_files
from atrophia.io.images import read_grid
from atrophia.io.scans import Kind, Scan
from atrophia.io.study import Study
from atrophia.io.weights import load_weights
from atrophia.measures.catalogue import with_references
from atrophia.measures.checks import too_poor_for_surfaces
from atrophia.measures.cortex import CORTEX, FREESURFER_CORTEX
from atrophia.measures.hippocampi import MASK_SURFACES, SURFACES
from atrophia.measures.labelling import RAW_LABELS
from atrophia.measures.pet import UPTAKE, pet_settings
from atrophia.measures.pet_alone import UPTAKE_ALONE
from atrophia.measures.quality import ANATOMY_CHECKS, QUALITY
from atrophia.measures.references import PET_SETTINGS, TEMPLATE
from atrophia.measures.regions import REGIONS, named
from atrophia.measures.store import Measure, Reference, References, ScanMeasures, Store, scan_digest
from atrophia.measures.voxels import MAP_GRID, MAP_VOXELS
from atrophia.processing.derivatives import describe_images, export, is_exported
from atrophia.processing.output import STORE
from atrophia.processing.parallel import Workers
from atrophia.processing.pet_results import pet_checks
from atrophia.processing.records import Processed, Record, Status
from atrophia.processing.region_table import region_table
from atrophia.processing.review import read_decisions
from atrophia.processing.spaces import choose_template, shared_grid
from atrophia.processing.tables import tabulated

_BYTES_A_SCAN = 2 * 2**30
_NEEDED = {
    Kind.T1: (REGIONS, QUALITY),
    Kind.PET: (UPTAKE_ALONE,),
    Kind.MAP: (MAP_VOXELS.measure,),
    Kind.MASKS: (MASK_SURFACES,),
    Kind.ROW: (),
}
_SURFACES = {"cortical thickness": CORTEX, "hippocampal surface": SURFACES}
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Processing:
    """How scans are measured: by these settings, or by a saved model's `references`."""

    pet_reference: str = ""
    pet_dof: int = 6
    references: References | None = None
    #: Another output folder, whose stored measures are read and not changed.
    beside: Path | None = None
    #: Whether FreeSurfer's stats files stand in for our regional measures.
    use_stats: bool = True
    pet_pvc: bool = False

    def __post_init__(self) -> None:
        pet_settings(self.pet_reference, self.pet_dof)


def process_study(study: Study, out: Path, workers: Workers, how: Processing) -> Processed:
    """Measure, check and export every scan."""
    decisions = read_decisions(out, study.names)
    records = [_inspect(*each) for each in zip(study.scans, decisions, strict=True)]
    store = _with_references(records, out, how)
    unlabelled = (r for r in records if r.source == "network" and not (r.error or r.slice))
    if any(RAW_LABELS not in record.measures(store) for record in unlabelled):
        load_weights()  # once, and before any work
    for record in records:
        _announce(record)
    records = measure_scans(records, store, (), workers, "scans", out)
    processed = Processed(
        study, tuple(records), store, region_table(study, records, store, how.use_stats)
    )
    if any(map(_shown, records)):
        describe_images(out)
    return tabulated(processed, out)


def measure_more(
    processed: Processed,
    scans: Iterable[int],
    wanted: Sequence[Measure],
    workers: Workers,
    out: Path,
) -> Processed:
    """Further measures of some of the scans, by index. A scan can still fail here."""
    records, indices = list(processed.records), list(scans)
    store = with_references(processed.store, wanted)
    done = measure_scans([records[i] for i in indices], store, wanted, workers, "features")
    for index, record in zip(indices, done, strict=True):
        records[index] = record
    changed = replace(processed, records=tuple(records), store=store)
    return tabulated(changed, out) if changed.failed != processed.failed else changed


def measure_scans(
    records: Sequence[Record],
    store: Store,
    wanted: Sequence[Measure],
    workers: Workers,
    what: str,
    out: Path | None = None,
) -> list[Record]:
    """Put the wanted measures in the store. Given `out`, the usual ones, and their files there."""
    work = (
        partial(_process, store=store, out=out)
        if out
        else partial(_measure, store=store, wanted=wanted)
    )
    due = {
        i: r for i, r in enumerate(records) if not r.error and not _is_done(r, store, wanted, out)
    }
    computed = workers.map(work, list(due.values()), what, _BYTES_A_SCAN)
    results = []
    for index, record in enumerate(records):
        result = next(computed) if index in due else record if record.error else work(record)
        if result is not record and result.reason != record.reason:
            _announce(result)
        results.append(result)
    next(computed, None)  # lets the workers and the progress bar finish
    return results


def _inspect(scan: Scan, decision: str) -> Record:
    try:
        stats = read_stats(scan.subject) if scan.subject else {}
        if scan.kind == Kind.ROW:
            if scan.subject and not stats:
                raise ScanError(f"{scan.image}: holds neither aseg.stats nor ?h.aparc.stats.")
            return Record(scan, decision, stats=stats)
        volume = scan.kind == Kind.PET or scan.image.is_dir()
        flat = not volume and not read_grid(scan.image, scan.axes).solid_axes.all()
        return Record(scan, decision, scan_digest(scan), flat, stats=stats)
    except ScanError as error:
        return Record(scan, decision, error=str(error))


def _with_references(records: Sequence[Record], out: Path, how: Processing) -> Store:
    folders = (out / STORE, *([how.beside / STORE] if how.beside else []))
    references: dict[str, Reference] = dict(how.references or {})
    references.setdefault(PET_SETTINGS, pet_settings(how.pet_reference, how.pet_dof, how.pet_pvc))
    if TEMPLATE not in references:
        check = partial(_measure, store=Store(folders), wanted=(), checks=ANATOMY_CHECKS)
        references[TEMPLATE] = choose_template(records, Store(folders), check)
    if records[0].scan.kind == Kind.MAP:
        references[MAP_GRID] = shared_grid(records, references)
    measures = {
        m.name: m for r in records for m in (*_NEEDED[r.scan.kind], *_extras(r).values()) if m
    }
    return with_references(Store(folders, references), measures.values())


def _extras(record: Record) -> dict[str, Measure]:
    """What a scan is measured for, but can do without until a method needs it."""
    scan, extras = record.scan, {}
    if scan.kind == Kind.T1 and not record.slice:
        extras = dict(_SURFACES)
        extras |= {"PET": UPTAKE} if scan.pet else {}
    if scan.subject and surface_files(scan.subject):
        extras["thickness from FreeSurfer"] = FREESURFER_CORTEX
    return extras


def _is_done(record: Record, store: Store, wanted: Sequence[Measure], out: Path | None) -> bool:
    shown = _shown(record) if out else []
    if not (wanted or shown):
        return True
    measures = record.measures(store)
    try:
        stored = all(measure in measures for measure in (*wanted, *shown))
        return stored and (not out or is_exported(measures, shown, out))
    except ScanError:  # one of its files cannot be read
        return False


def _shown(record: Record) -> list[Measure]:
    extras = [measure for name, measure in _extras(record).items() if name not in record.lacks]
    return [*filter(None, _NEEDED[record.scan.kind]), *extras]


def _process(record: Record, store: Store, out: Path) -> Record:
    if not _shown(record):
        return record
    kind, measures, extras = record.scan.kind, record.measures(store), _extras(record)
    if kind == Kind.T1:
        record = _measure(record, store, (), ANATOMY_CHECKS, measures)
    if record.error:
        return record
    poor = "" if record.decision == "accept" else too_poor_for_surfaces(record.checks)
    lacks = {name: poor for name in extras if poor and name in _SURFACES}
    needed = list(filter(None, _NEEDED[kind]))
    # The longest go first.
    due = [*(extras[name] for name in extras if name not in lacks), *needed]
    attempt = partial(_measure, record, store, measures=measures)
    tried = map_threads(attempt, [[measure] for measure in due])
    errors = {measure: each.error for measure, each in zip(due, tried, strict=True)}
    if error := next(filter(None, map(errors.get, needed)), ""):
        return replace(record, checks={}, error=error)
    lacks |= {name: errors[measure] for name, measure in extras.items() if errors.get(measure)}
    if kind == Kind.T1:
        record = replace(record, checks=named(measures[QUALITY]))
    record = replace(record, lacks=lacks)
    record = replace(record, checks={**record.checks, **pet_checks(record, measures)})
    if not is_exported(measures, _shown(record), out):
        export(measures, _shown(record), out)
    return record


def _measure(
    record: Record,
    store: Store,
    wanted: Sequence[Measure],
    checks: Measure | None = None,
    measures: ScanMeasures | None = None,
) -> Record:
    if not (wanted or checks):
        return record
    for name in record.lacks.keys() & _SURFACES:
        if any(_SURFACES[name].name in measure.versions for measure in wanted):
            return replace(record, error=f"a method needs its {name}, but {record.lacks[name]}")
    measures = measures or record.measures(store)
    try:
        for measure in wanted:
            if measure not in measures:
                measures[measure]
        return replace(record, checks=named(measures[checks])) if checks else record
    except ScanError as error:
        return replace(record, error=str(error))
    except (InputError, OSError, MemoryError):
        raise  # no fault of this scan's: a full disk, say
    except Exception as error:
        return replace(record, error=f"processing stopped at {type(error).__name__}: {error}")


def _announce(record: Record) -> None:
    if record.status in (Status.FAILED, Status.WARNING):
        level = logging.ERROR if record.status == Status.FAILED else logging.WARNING
        log.log(level, "%s: %s", record.scan.name, record.reason)
