"""Every method, by the name that `--methods` takes."""

from atrophia.methods import baselines
from atrophia.methods.declaration import Family
from atrophia.methods.vcma import families as vcma

METHODS: dict[str, Family] = {
    family.name: family for family in (*baselines.FAMILIES, *vcma.FAMILIES)
}
