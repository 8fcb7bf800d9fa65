import itertools

from jobs.terminal import progress


def test_a_log_gets_each_count_once(capsys, monkeypatch):
    monkeypatch.setattr("tqdm.std.time", itertools.count(step=20).__next__)
    with progress(2, "fits") as bar:
        for done in (1, 0, 1, 0):
            bar.update(done)
    first, second = capsys.readouterr().err.splitlines()
    assert "1/2" in first
    assert "2/2" in second
