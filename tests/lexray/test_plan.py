"""The planner alone, with containers listed ahead of their turn and without."""

import pickle
import random
from itertools import count, islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lexray import listing_ahead
from lexray.containers import Columns
from lexray.errors import StorageFault
from lexray.fetching import Fetcher
from lexray.inputs import list_files, named_inputs
from lexray.listing import list_sources
from lexray.listing_ahead import Lister, list_in_parts, listed_ahead
from lexray.results.folder import ResultFolder
from lexray.results.ledger import Ledger
from lexray.results.plan import Plan
from lexray.results.shards import Outcome, ShardStore
from lexray.source import File
from lexray.storage import Entry, locate


class Eager(Lister):
    """Lists at once and hands over copies, as another machine would."""

    def __init__(self, ahead):
        self._ahead, self.started = ahead, []

    def ahead(self):
        return self._ahead

    def start(self, file, columns):
        self.started.append(file.doc_id)
        return iter(pickle.loads(pickle.dumps(list(list_in_parts(file, columns)))))


def planned(court, lister, old=(), listings=()):
    """The plan, its sources, and the listings that it saved."""
    inputs, ledger = named_inputs([court]), Ledger()
    folder = ResultFolder(ShardStore(locate(court.parent / "out"), "run"), ledger, {})
    folder.listings = set(listings)
    ledger.add_old("old", [Outcome(s.doc_id, s.file.doc_id, s.stamp, "ok", None) for s in old])
    plan = Plan(folder, Columns(), lister=lister)
    return plan, list(plan.todo(inputs, list_files(inputs))), folder._new_listings


NAMES = st.lists(st.sampled_from(["a.txt", "a.txt#2", "b.txt", "k=1/c.txt", "d.png"]), max_size=7)


@settings(max_examples=25)
@given(tars=st.lists(NAMES, min_size=1, max_size=4), ahead=st.integers(0, 3))
def test_parts_and_look_ahead_change_no_id(tmp_path_factory, make_tar, tars, ahead):
    (court := tmp_path_factory.mktemp("plan") / "court").mkdir()
    expected = []
    for number, names in enumerate(tars):
        make_tar(court / f"{number}.tar", [(name, b"Dismissed.") for name in names])
        (court / f"{number}.tar.txt").write_text("Allowed.")
        for name in [f"court/{number}.tar/{name}" for name in names] or [f"court/{number}.tar"]:
            suffixed = (f"{name}#{n}" for n in count(2))
            expected += [
                next(i for i in suffixed if i not in expected) if name in expected else name
            ]
        expected += [f"court/{number}.tar.txt"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(listing_ahead, "PART_SOURCES", 3)
        plan, sources, listings = planned(court, Eager(ahead))
    assert [source.doc_id for source in sources] == expected
    assert ("k" in plan.folder.schema.names) == any("k=1/c.txt" in names for names in tars)
    assert (sources, listings) == planned(court, Lister())[1:]

    make_tar(court / "0.tar", [(name, b"Dismissed.") for name in [*tars[0], "e.txt"]])
    _, new, _ = planned(court, lister := Eager(ahead), sources, listings)
    assert [source.doc_id for source in new] == ["court/0.tar/e.txt"]
    assert lister.started == ["court/0.tar"]


@pytest.mark.parametrize(("others", "most"), [(0, 4), (10**9, listing_ahead.MAX_FILES_AHEAD + 1)])
def test_the_look_ahead_is_bounded(tmp_path, others, most):
    numbers = count()
    names = (f"{n}.{'txt' if n % (others + 1) else 'tar'}" for n in numbers)
    files = (File(name, locate(tmp_path / name), Entry(name, "file")) for name in names)
    ((first, _),) = islice(listed_ahead(files, Columns(), Eager(3), lambda _: True), 1)
    assert (first.doc_id, next(numbers)) == ("0.tar", most)


def test_members_found_before_a_fault_are_kept(tmp_path, make_tar, monkeypatch):
    path = make_tar(tmp_path / "c.tar", [(f"{n}.txt", b"x" * 700_000) for n in range(3)])
    (file,), read = list_files(named_inputs([path])), type(locate(path)).read

    def failing(self, start, *rest):
        if start:
            raise StorageFault("a bad sector")
        return read(self, start, *rest)

    monkeypatch.setattr(type(file.location), "read", failing)
    parts = list_in_parts(file, Columns())
    assert [source.doc_id for source in next(parts)] == ["c.tar/0.txt"]
    with pytest.raises(StorageFault):
        next(parts)


@pytest.mark.parametrize("mode", ["w", "w:gz"])
def test_a_worker_fetches_little_but_its_own_members(bucket, tmp_path, make_tar, monkeypatch, mode):
    members = [(f"{n}.txt", random.Random(n).randbytes(2**20)) for n in range(4)]
    (bucket / "c.tar").publish(make_tar(tmp_path / "c.tar", members, mode).read_bytes())
    (file,), read, sizes = list_files(named_inputs([bucket / "c.tar"])), type(bucket).read, []
    third = list(list_sources(file, Columns()))[2]
    monkeypatch.setattr(type(bucket), "read", lambda *args: sizes.append(args[2]) or read(*args))
    assert [fetch().data for fetch in Fetcher(Columns()).fetches([third])] == [members[2][1]]
    assert mode == "w:gz" or sum(sizes) < 1.01 * 2**20
