"""The names of the references that every study has, a table too."""

#: The reference that holds `image` and `labels` at 1 mm, `voxel_to_world` and `space`.
TEMPLATE = "template"
#: The reference that holds `reference`, the region's name or "" for the tracer's; `freedoms`, 6 or
#: 12; and `pvc`, if partial volumes are corrected.
PET_SETTINGS = "pet_settings"
