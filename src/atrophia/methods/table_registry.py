"""The methods that can do without images, by the name that `--methods` takes."""

from atrophia.methods import baselines, fusion, linear
from atrophia.methods.declaration import Family
from atrophia.methods.gdca import families as gdca
from atrophia.methods.online import families as online

TABLE_METHODS: dict[str, Family] = {
    family.name: family
    for module in (baselines, linear, gdca, online, fusion)
    for family in module.FAMILIES
}
