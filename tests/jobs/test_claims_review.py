# ruff: noqa: F811
import csv
import json
import shutil

import openpyxl
import pytest

from normative.review.rounds import SETTLED
from normative.seeds import read_labelled
from tests.normative.fictional import (  # noqa: F401
    SEEN,
    UNSEEN,
    config,
    encoder,
    seeds_file,
    sentences,
    settings,
)

GOLD = {"=" * (n % 2) + seed.text: seed.label for n, seed in enumerate(sentences(UNSEEN))}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "review"


@pytest.fixture
def review(lexray, out):
    def run(*args):
        result = lexray("claims", "review", "--out", out, "--size", 10, "--json", *args)
        return json.loads(result.stdout) if result.returncode == 0 else result.stderr

    return run


@pytest.fixture
def start(tmp_path, seeds_file, config):
    (path := tmp_path / "pool.txt").write_text("\n".join([*GOLD, *GOLD, sentences(SEEN)[0].text]))
    return [path, "--split", "lines", "--seeds", seeds_file, "--config", config]


def answer(path, verdicts):
    """Gives the sheet's sentences."""
    book = openpyxl.load_workbook(path)
    rows = list(book.active.iter_rows(min_row=2))
    assert {row[2].data_type for row in rows} == {"s"}
    for row, verdict in zip(rows, verdicts, strict=False):
        row[0].value = verdict(row[2].value) if callable(verdict) else verdict
    book.save(path)
    return [row[2].value for row in rows]


def learned(out):
    return {s.text: s.label for s in read_labelled(out / "seeds.csv") if s.source == "review"}


def test_the_loop_asks_each_sentence_once_and_keeps_every_verdict(review, start, out):
    state, asked = review(*start), []
    assert state["below_gate"] >= 3
    assert (review()["sheet"], review()["unanswered"]) == (None, 10)
    while sheet := state["sheet"]:
        asked += answer(sheet, [GOLD.get] * 10)
        state = review()
        is_moving = state["progress"]["changed"] >= SETTLED
        assert state["worth_another"] == (is_moving and len(asked) < len(GOLD))
        shutil.move(sheet, out.parent)
    assert sorted(asked) == sorted(GOLD)
    assert review(*start)["all_verdicts"] == 24
    assert learned(out) == GOLD


def test_verdicts_can_be_late_skipped_and_corrected(review, start, out):
    first = review(*start)["sheet"]
    texts = answer(first, ["Yes", "skip", " NEED "])
    state = review()
    assert (state["all_verdicts"], state["unanswered"]) == (3, 7)
    assert not set(texts) & set(answer(state["sheet"], []))
    assert learned(out) == {texts[0]: GOLD[texts[0]], texts[2]: "need"}

    answer(shutil.copy(first, out / "mine, later.xlsx"), [None, None, "none", "liberty"])
    for _ in range(2):
        review()
        assert learned(out) == {texts[0]: GOLD[texts[0]], texts[2]: "none", texts[3]: "liberty"}


def test_a_sheet_that_is_away_is_not_asked_again_and_can_come_back(review, start, out):
    away = shutil.move(review(*start)["sheet"], out.parent)
    assert not set(answer(review()["sheet"], [])) & set(answer(away, ["yes"] * 4))
    assert review("--verdicts", away)["all_verdicts"] == 4


def test_a_doubtful_verdict_stops_the_round_and_loses_nothing(review, start, out):
    sheet = review(*start)["sheet"]
    answer(sheet, ["yes", "no"])
    assert "row 3: `no` does not say" in review()
    answer(sheet, ["yes", "merit"])
    assert "row 3: `merit` is no verdict" in review()
    answer(shutil.copy(sheet, out / "second.xlsx"), ["yes", "need"])
    assert "two verdicts" in review("--new-label", "merit")
    (out / "second.xlsx").unlink()
    assert review("--new-label", "merit")["all_verdicts"] == 2


def test_a_csv_as_a_european_excel_saves_it(review, start, out):
    sheet = review(*start, "--format", "csv")["sheet"]
    with open(sheet, encoding="utf-8-sig") as file:
        header, *rows = csv.reader(file)
    assert not any(cell.startswith("=") for row in rows for cell in row)
    expected = {row[2].lstrip("'"): row[1] for row in rows} | {"Cafés need no tax.": "liberty"}
    expected[rows[0][2].lstrip("'")] = rows[0][1] = "none"
    for row in rows[1:]:
        row[0], row[2] = "y", row[2].replace("the", "thè")
    rows.append(["liberty", "", "Cafés need no tax.", "", "", "", ""])
    with open(sheet, "w", encoding="cp1252", newline="") as file:
        csv.writer(file, delimiter=";").writerows([["Round 1"], header, *rows[::-1]])
    assert review()["sheet"].endswith("round-02.csv")
    assert learned(out) == expected


def test_an_edit_to_the_exported_seeds_is_not_written_over(review, start, out):
    (text, *_) = answer(review(*start)["sheet"], ["liberty"])
    review()
    seeds = out / "seeds.csv"
    seeds.write_text(seeds.read_text().replace("liberty,pool.txt", "need,pool.txt"))
    assert "was edited" in review()
    review("--seeds", seeds)
    review()
    assert learned(out) == {text: "need"}


def test_a_mined_folder_brings_its_seeds_and_what_was_below_the_gate(
    review, lexray, start, tmp_path
):
    lexray("claims", "mine", *start, "--out", tmp_path / "mined")
    state = review(tmp_path / "mined")
    assert state["pool"] == 25
    assert {GOLD[text] for text in answer(state["sheet"], [])} >= {"none"}
    assert len(read_labelled(state["seeds"])) == 18
