"""FreeSurfer's and FastSurfer's subject folders."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from atrophia.errors import ScanError
from atrophia.io.region_names import canonical_name, measure_of
from atrophia.io.series import is_dicom

SCANS = ("orig.mgz", "nu.mgz", "T1.mgz", "norm.mgz", "brainmask.mgz")
LABELS = ("aparc+aseg.mgz", "aparc.DKTatlas+aseg.mgz", "aparc.DKTatlas+aseg.deep.mgz", "aseg.mgz")
HEMISPHERES = ("lh", "rh")
_VOLUME_STATS = ("aseg.stats", "aseg+DKT.stats")
_CORTEX_STATS = ("aparc.stats", "aparc.DKTatlas.mapped.stats", "aparc.DKTatlas.stats")
_COLUMNS = {
    "Volume_mm3": "volume",
    "GrayVol": "volume",
    "SurfArea": "area",
    "ThickAvg": "thickness",
}


def subject_folders(path: Path) -> list[Path]:
    """`path` if it is one subject's, else those in it."""

    def is_subject(folder: Path) -> bool:
        mri = folder / "mri"
        if any(mri.glob("*.mgz")) or any(folder.glob("stats/*.stats")):
            return True
        return mri.is_dir() and not any(map(is_dicom, mri.rglob("*")))

    found = [path.absolute()] if is_subject(path) else filter(is_subject, sorted(path.glob("*/")))
    folders = [f for f in found if not f.name.startswith(("fsaverage", "cvs_avg", "."))]
    # A longitudinal base is an average of a person's visits, and a run repeats one of them.
    names, bases = {folder.name for folder in folders}, set(longitudinal_bases(path).values())
    visits = {name.partition(".long.")[0] for name in names if ".long." in name}
    return [
        folder
        for folder in folders
        if not (folder / "base-tps").exists()
        and folder.name not in bases - visits
        and (".long." not in folder.name or folder.name.partition(".long.")[0] not in names)
    ]


def longitudinal_bases(path: Path) -> dict[str, str]:
    """For each visit's folder name, that of its person's base."""
    bases = dict(run.name.split(".long.", 1) for run in path.glob("*.long.*/"))
    for file in path.glob("*/base-tps"):
        bases |= dict.fromkeys(file.read_text(errors="replace").split(), file.parent.name)
    return bases


def first_file(folder: Path, names: tuple[str, ...]) -> Path | None:
    return next((folder / name for name in names if (folder / name).is_file()), None)


def stats_files(subject: Path) -> dict[str, Path]:
    """By hemisphere, with "" for the volumes."""
    names = {"": _VOLUME_STATS} | {h: tuple(f"{h}.{n}" for n in _CORTEX_STATS) for h in HEMISPHERES}
    files = {side: first_file(subject / "stats", each) for side, each in names.items()}
    return {side: file for side, file in files.items() if file}


def read_stats(subject: Path) -> dict[str, float]:
    """The subject's known measures, under their canonical names."""
    values: dict[str, float] = {}
    for side, file in stats_files(subject).items():
        try:
            found = {canonical_name(name): value for name, value in _entries(file, side)}
        except (ValueError, KeyError, IndexError) as error:
            raise ScanError(f"{file}: not a readable stats file, or cut short.") from error
        values |= {
            name: value
            for name, value in found.items()
            if name and (value or measure_of(name) == "volume")
        }
    return values


def surface_files(subject: Path) -> dict[str, tuple[Path, ...]]:
    """For each hemisphere that has them: its sphere, then its thickness or its two surfaces."""
    found = {}
    for side in HEMISPHERES:
        for names in (("sphere.reg", "white", "pial"), ("sphere.reg", "thickness")):
            files = tuple(subject / "surf" / f"{side}.{name}" for name in names)
            if all(file.is_file() for file in files):
                found[side] = files
    return found


def read_surface_thickness(files: tuple[Path, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The vertices on the registered sphere, and the thickness at each."""
    from nibabel.freesurfer import read_geometry, read_morph_data
    from scipy.spatial import KDTree

    try:
        sphere = read_geometry(files[0])[0]
        if len(files) == 2:
            thickness = read_morph_data(files[1]).astype(float)
        else:  # FreeSurfer's definition: the mean of the nearest distances, each way
            white, pial = (read_geometry(file)[0] for file in files[1:])
            thickness = (KDTree(pial).query(white)[0] + KDTree(white).query(pial)[0]) / 2
        return sphere, thickness.reshape(len(sphere))
    except (ValueError, IndexError) as error:
        raise ScanError(
            f"{files[1]}: damaged, or not of the same mesh as {files[0].name}."
        ) from error


def _entries(file: Path, side: str) -> Iterator[tuple[str, float]]:
    header: list[str] = []
    for line in file.read_text(encoding="latin-1").splitlines():
        if line.startswith("# Measure") and not side:
            cells = [cell.strip() for cell in line.split(",")]
            yield cells[1].split()[0], float(cells[-2])
        elif line.startswith("# ColHeaders"):
            header = line.split()[2:]
        elif line.strip() and not line.startswith("#"):
            row = dict(zip(header, line.split(), strict=True))
            for column in filter(row.__contains__, _COLUMNS):
                yield f"{side}_{row['StructName']}_{_COLUMNS[column]}", float(row[column])
    if not header:
        raise ValueError("no header")
