import pytest

from lexray.errors import UsageError
from lexray.workspace import check_own_folder, workspace


def test_a_folder_is_taken_only_if_new_or_the_jobs_own(storage):
    check_own_folder(storage, ["best.json"])
    (storage / "best.json").publish(b"{}")
    with pytest.raises(UsageError, match="already holds something else"):
        check_own_folder(storage)
    with workspace(storage, None, keep_results=True) as work:
        work.add_result("a", 1)
        with pytest.raises(UsageError, match="Another run"), workspace(storage, None):
            pass
    check_own_folder(storage)
    check_own_folder(storage, ["best.json"])
    with pytest.raises(UsageError, match="already holds something else"):
        check_own_folder(storage, ["tables.md"])
