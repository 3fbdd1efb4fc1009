import re

import numpy as np

import atrophia
from atrophia.evaluation.fitting import fit_classifiers
from atrophia.measures.template import TEMPLATE
from atrophia.methods.baselines import LOGISTIC, SVM
from atrophia.report.weights import draw_weights


def test_the_page_is_whole_and_users_text_stays_text(slices, tmp_path):
    labels = slices / "scans/participants.tsv"
    labels.write_text(labels.read_text().replace("AD", "</script><b id=x>{{7*7}}"))
    study = atrophia.load_study(slices / "scans", segmentations=slices / "labels")
    atrophia.evaluate(
        study, tmp_path, target="diagnosis", classes=["CN", "</script><b id=x>{{7*7}}"], folds=3
    )
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<b id=x>" not in page
    body = page.partition("<script>")[0]
    assert "&lt;b id=x&gt;{{7*7}}" in body
    assert body.count("not a medical device") == 1
    assert str(tmp_path) not in body
    assert all(
        link.startswith(("#", "data:")) for link in re.findall(r'(?:src|href)="([^"]*)"', body)
    )
    assert body.count("<img") >= len(study.scans) + 2


def test_the_strongest_weights_lie_where_the_atrophy_was_put(analysis):
    template = analysis.processed.store.references[TEMPLATE].arrays
    for classifier in fit_classifiers([SVM, LOGISTIC], analysis.cohort.data, 0):
        (block,) = classifier.method.blocks
        weights = classifier.method.weights(classifier.state)[block.name]
        drawn = draw_weights(block, analysis.cohort.columns[block.name], weights, template)
        names, values = zip(*drawn.regions[:5], strict=True)
        assert sum(bool(re.search("hippocampus|amygdala|entorhinal", name)) for name in names) >= 3
        assert np.max(values) < 0
