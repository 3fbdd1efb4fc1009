from dataclasses import replace

import pytest

from atrophia.io.names import ScanName
from atrophia.io.scans import Scan
from atrophia.measures.store import Measure, Reference, ScanMeasures, Store, scan_digest


@pytest.fixture
def computed(tmp_path):
    """Asks for a measure that needs another, and says which of the two had to be computed."""
    calls = []
    inner = Measure("inner", 1, lambda _: calls.append("inner") or {"x": 1})
    outer = Measure("outer", 1, lambda *_: calls.append("outer") or {"x": 2})

    def ask(content=b"scan", name="a", version=1, reference=0):
        calls.clear()
        (tmp_path / name).write_bytes(content)
        scan = Scan(ScanName(name), tmp_path / name)
        store = Store((tmp_path / "store",), {"atlas": Reference.of(x=reference)})
        measure = replace(outer, needs=(replace(inner, version=version), "atlas"))
        assert ScanMeasures(store, scan, scan_digest(scan))[measure]["x"] == 2
        return calls

    assert ask() == ["inner", "outer"]
    return ask


def test_only_what_changed_is_computed_again(computed):
    assert computed() == []
    assert computed(name="renamed") == []
    assert computed(reference=1) == ["outer"]
    assert computed(version=2) == ["inner", "outer"]
    assert computed(content=b"other") == ["inner", "outer"]


def test_a_damaged_entry_is_computed_again(computed, tmp_path):
    (entry,) = (tmp_path / "store/outer").iterdir()
    entry.write_bytes(entry.read_bytes()[:50])
    assert computed() == ["outer"]
    assert computed() == []
