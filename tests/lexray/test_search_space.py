import pytest

from lexray.errors import UsageError
from lexray.search_space import draw_trials
from lexray.settings_file import read_settings_file


def test_a_space_as_people_write_it(tmp_path):
    path = tmp_path / "space.yaml"
    text = "rate: {loguniform: [1e-4, 1e-2]}\r\nsize: {randint: [1, 2]}\r\ncrf: [yes, no]\r\nn: 3"
    path.write_text(text, "utf-16")
    space = read_settings_file(path)
    trials = draw_trials(space, 30, 0, path)
    assert trials[:16] == draw_trials(space, None, 0, path)
    assert all(type(t["rate"]) is float and 1e-4 <= t["rate"] <= 1e-2 for t in trials)
    assert {(t["size"], t["crf"], t["n"]) for t in trials} == {
        (size, crf, 3) for size in (1, 2) for crf in (True, False)
    }


@pytest.mark.parametrize("count", [None, 99])
def test_choices_alone_are_a_grid(count):
    trials = draw_trials({"a": [1, 2, 3], "b": {"choice": ["x", "y"]}}, count, 0, "f")
    assert sorted((t["a"], t["b"]) for t in trials) == [(a, b) for a in (1, 2, 3) for b in "xy"]


@pytest.mark.parametrize("bad", [[], {"uniform": [2, 1]}, {"loguniform": [0, 1]}, {"normal": [0]}])
def test_a_bad_range_is_named(bad):
    with pytest.raises(UsageError, match="f: a is"):
        draw_trials({"a": bad}, 1, 0, "f")
