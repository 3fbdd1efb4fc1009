"""Known losses, simulated in real heads with SciPy alone, against the change that is measured."""

from itertools import cycle

from harness import Targets, start

arguments = start(__doc__, threads=2)

import numpy as np
import visits
from simulated_visits import HEADS, LOSSES, SCANNERS, SHARP, Head, percent

from atrophia.anatomy import HIPPOCAMPI
from atrophia.evaluation.longitudinal.rates import rates_from_pairs
from atrophia.measures.change import compare_visits, visit_arrays
from atrophia.volume import bounds

DRAWS = 6
#: Each kind of simulated loss, and the measures that are checked against it.
KINDS = {
    "smooth": ("Hippocampi",),
    "confined": ("Hippocampi",),
    "fluid": ("LateralVentricles",),
    "general": ("Brain", "Hippocampi", "Amygdalae", "TemporalLobes", "LateralVentricles"),
    "shrinking": ("Brain",),
    "receding": ("Brain", "TemporalLobes"),
    "edges": ("Brain",),
    "eroded": ("Hippocampi",),
}
targets, lines = Targets(), {}


def check_line(what, head, found):
    lines.setdefault(what, []).extend(found)
    slope, intercept = np.polyfit(*np.transpose(found), 1)
    targets.at_most(f"{head}, {what}: slope {slope:.3f}, from 1", abs(slope - 1), 0.1)
    targets.at_most(f"{head}, {what}: intercept {intercept:.2f}%, from 0", abs(intercept), 0.2)


def known_losses(head):
    for kind, measures in KINDS.items():
        starts = [("receding", 0)] if kind in SHARP else [("none", 0), ("none", 1)]
        baselines, found = [head.visit(*start)[0] for start in starts], []
        for baseline, size in zip(cycle(baselines), LOSSES):
            later, truth = head.visit(kind, size)
            found.append((truth, percent(compare_visits(baseline, later))))
        for name in measures:
            points = [(truth[name], measured[name]) for truth, measured in found]
            print(f"true and measured: {np.round(points, 2).tolist()}")
            check_line(f"{kind} loss, {name}", head.name, points)


def boxed_visit(image, labels, seed, offsets=0):
    return visit_arrays(visits.as_brain(*visits.rescan(image, labels, seed, offsets)))


def repeated_losses(head):
    """Noise moves the hippocampi's intercept by 0.3% in four pairs, so this has many, in a box."""
    image, labels = head.image, head.labels
    start, stop = bounds(np.isin(labels, HIPPOCAMPI))
    box = tuple(map(slice, start - 14, stop + 14))
    lobes = (image * head.within)[box] * 180 / np.median(image[labels == 2]), labels[box]
    baselines = [boxed_visit(*lobes, draw) for draw in range(DRAWS)]
    for kind in ("smooth", "confined"):
        found = []
        for size in LOSSES:
            *_, offsets, truth = head.changed(kind, size / 100)
            for draw, baseline in enumerate(baselines):
                later = boxed_visit(*lobes, [draw, size, *kind.encode()], offsets[:, *box])
                measured = percent(compare_visits(baseline, later))
                found.append((truth["Hippocampi"], measured["Hippocampi"]))
        check_line(f"{kind} loss, Hippocampi, {len(found)} pairs", head.name, found)


def no_loss(head):
    baseline = head.visit("none", 0)[0]
    for kind in ("none", "lesions", *SCANNERS):
        pair = compare_visits(baseline, head.visit(kind, 1)[0])
        change = rates_from_pairs([pair], [0, 1])
        shown = change.rates["percent"][:4].round(2).to_dict()
        print(f"no loss, {kind}: {shown}; skull {100 * pair['scale']:.2f}%", *change.notes)


def third_visit(head):
    a, b, c = (head.visit(*each)[0] for each in (("none", 0), ("general", 4), ("confined", 7)))
    gaps = percent(compare_visits(a, b), compare_visits(b, c)) - percent(compare_visits(a, c))
    for name in ("Brain", "Hippocampi"):
        targets.at_most(f"A to B to C, less A to C, {name}, %", abs(gaps[name]), 0.3)
    print(f"the same for the ventricles: {gaps['Ventricles']:.2f}")


for name in HEADS:
    head = Head(name, arguments.data, arguments.out)
    for part in (known_losses, repeated_losses, no_loss, third_visit):
        part(head)
for what, found in list(lines.items()):
    check_line(what, "all heads", found.copy())
targets.finish()
