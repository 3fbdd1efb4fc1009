"""Classification methods. `registry.METHODS` lists them; their estimators are here."""

from atrophia.methods.vcma.estimator import ViewCentralizedEnsemble

__all__ = ["ViewCentralizedEnsemble"]
