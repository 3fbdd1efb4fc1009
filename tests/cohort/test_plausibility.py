"""Units, codes and impossible heads, with no model."""

import numpy as np
import pandas as pd
import pytest
from heads import VOLUMES, volume_table
from hypothesis import given
from hypothesis import strategies as st

from atrophia.anatomy import HEAD_SIZE, PARCEL_NAMES
from atrophia.cohort.checks import check_ages, check_codes
from atrophia.measures.plausibility import check_regions

CLEAN = volume_table(30).drop(columns=["diagnosis", "Age"])


@given(st.sets(st.integers(0, 29)), st.sampled_from([VOLUMES, [HEAD_SIZE], list(CLEAN)]))
def test_whole_rows_in_ml_are_converted_whatever_the_other_rows_are_in(rows, columns):
    table = CLEAN.copy()
    table.loc[table.index[sorted(rows)], columns] /= 1000
    checked = check_regions(table)
    pd.testing.assert_frame_equal(checked.values, CLEAN)
    assert not checked.problems
    assert bool(rows) == any("from ml" in note for note in checked.notes)


def test_one_column_in_ml_is_converted_but_one_cell_is_only_named():
    table = CLEAN.assign(**{"Left-Hippocampus": CLEAN["Left-Hippocampus"] / 1000})
    pd.testing.assert_frame_equal(check_regions(table).values, CLEAN)
    assert "Left-Hippocampus" in (problem := check_regions(table[:1]).problems[0])
    assert "may be in ml" in problem


@pytest.mark.parametrize("factor", [0.1, 1000])
def test_thickness_in_cm_or_micrometres_is_converted(factor):
    names = [f"lh_{name}_thickness" for name in PARCEL_NAMES]
    table = pd.DataFrame(np.random.default_rng(0).uniform(1.5, 4, (5, len(names))), columns=names)
    pd.testing.assert_frame_equal(check_regions(table * factor).values, table)


@pytest.mark.parametrize("rows", [1, 30])
@pytest.mark.parametrize(
    ("value", "cause"), [(9999, "code"), (999, "code"), (25004, "typing"), (380, "typing")]
)
def test_an_impossible_hippocampus_is_named_with_its_likely_cause(rows, value, cause):
    table = CLEAN[:rows].copy()
    table.loc[table.index[0], "Left-Hippocampus"] = value
    checked = check_regions(table)
    assert list(checked.problems) == [0]
    assert f"Left-Hippocampus is {value}" in checked.problems[0] and cause in checked.problems[0]
    assert np.isnan(checked.values["Left-Hippocampus"].iloc[0])
    assert not check_regions(table, needed=["Left-Amygdala"]).problems


def test_a_usual_volume_of_999_among_fractions_is_a_code_except_in_our_own_table():
    table = (CLEAN[:1] + 0.4).assign(**{"Left-Amygdala": 999.0})
    assert "code" in check_regions(table).problems[0]
    assert not check_regions(table.assign(GreyMatterVol=600_000.5, FluidVol=300_000.5)).problems


def test_999_can_be_a_small_amygdala_and_zero_is_missing():
    table = CLEAN[:1].assign(
        **{"Left-Amygdala": 999.0, "Left-Hippocampus": 0.0, "Left-vessel": 0.0}
    )
    checked = check_regions(table)
    assert not checked.problems
    assert checked.values.columns[checked.values.isna().any()].tolist() == ["Left-Hippocampus"]


def test_a_brain_larger_than_its_head_is_named():
    table = pd.DataFrame({"BrainSegVol": [1_249_000.0] * 2, HEAD_SIZE: [937_000.0, 1_500_000]})
    (problem,) = check_regions(table).problems.values()
    assert "1,249 ml" in problem and "937 ml" in problem


def test_impossible_ages_are_missing_with_their_likely_cause():
    ages, problems = check_ages(np.array([74, 888.0, -1, 999, 1951, 27_000, 99, np.nan]))
    np.testing.assert_array_equal(ages, [74, *[np.nan] * 5, 99, np.nan])
    causes = ["months", "code", "code", "year of birth", "days"]
    assert all(cause in text for cause, text in zip(causes, problems.values(), strict=True))


def test_a_code_in_a_score_is_missing_only_where_it_stands_apart():
    assert list(check_codes(np.r_[np.arange(12.0, 31), 99, -1], "MMSE")[1]) == [19, 20]
    assert not check_codes(np.arange(60.0, 120), "weight")[1]
    assert not check_codes(np.arange(-5.0, 5), "z")[1]
