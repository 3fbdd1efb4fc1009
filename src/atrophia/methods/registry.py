"""Every method, by the name that `--methods` takes."""

from atrophia.methods import baselines, fusion, linear, voxel_svm
from atrophia.methods.declaration import Family
from atrophia.methods.gdca import families as gdca
from atrophia.methods.hippocampus import families as hippocampus
from atrophia.methods.kda import families as kda
from atrophia.methods.online import families as online
from atrophia.methods.vcma import families as vcma

_MODULES = (voxel_svm, baselines, linear, vcma, hippocampus, kda, gdca, online, fusion)
METHODS: dict[str, Family] = {
    family.name: family for module in _MODULES for family in module.FAMILIES
}
