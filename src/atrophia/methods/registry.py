"""Every method, by the name that `--methods` takes."""

from atrophia.methods.baselines import LOGISTIC, SVM
from atrophia.methods.declaration import Method

METHODS: dict[str, Method] = {method.name: method for method in (SVM, LOGISTIC)}
