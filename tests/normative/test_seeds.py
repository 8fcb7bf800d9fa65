from collections import Counter
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexray.errors import UsageError
from normative.seeds import read_labelled, read_seeds, starter_seeds, text_key
from normative.settings import Settings

ROWS = "One.,a\nTwo.,a\nThree.,a\n"


def test_the_starter_seeds_are_marked_and_apart_from_the_check_sentences():
    files = (Path(__file__).parents[2] / "benchmarks").glob("claims_check_*.csv")
    check = [row for file in files for row in read_labelled(file)]
    seeds = starter_seeds()
    labels = ["deontological", "rawlsian", "procedural", "libertarian", "none"]
    assert Counter(row.label for row in check) == dict.fromkeys(labels, 40)
    assert {seed.label for seed in seeds} == set(labels)
    assert all("model-labelled" in row.source for row in (*seeds, *check))
    assert len({text_key(row.text) for row in (*seeds, *check)}) == len(seeds) + 200


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (ROWS + "Four.,b\nFive.,b\n", "too few seeds: `b` has 2"),
        (ROWS + "Four.,b\nfour,b\nFOUR!,b\n", "`b` has 1"),
        (ROWS + "two,b\n", r'"two" is under two labels: `a` \(.*line 3\) and `b` \(.*line 5\)'),
        (ROWS + "Four.,\n", "line 5 has no label"),
        (ROWS + ",a\n", "line 5 has no text"),
        (ROWS.replace(",a", ",None"), "no seed is a claim"),
        ("", "has no rows"),
    ],
)
def test_seeds_that_cannot_be_learned_from_are_named(tmp_path, rows, message):
    (path := tmp_path / "seeds.csv").write_text("text,label\n" + rows)
    with pytest.raises(UsageError, match=message):
        read_seeds(path)


def test_a_workbook_with_a_title_and_loose_spelling_reads_as_the_plain_table(tmp_path):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("seeds")
    rows = [["My seeds"], [], ["Label ", "TEXT"], ["Need", "One."], [], ["need ", "Two."]]
    for row in [*rows, ["Need", 3], ["NONE", "Four."]]:
        sheet.append(row)
    book.save(path := tmp_path / "seeds.xlsx")
    found = read_labelled(path)
    assert [(s.text, s.label) for s in found] == [
        *[(text, "Need") for text in ("One.", "Two.", "3")],
        ("Four.", "none"),
    ]
    assert found[1].where.endswith("row 6")
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(UsageError, match="damaged"):
        read_labelled(path)


@given(st.text("abc é'.", min_size=1).filter(lambda text: any(map(str.isalpha, text))))
def test_a_sentence_keeps_its_key_through_a_spreadsheet(text):
    assert text_key(f" {text.upper().replace(chr(39), '’')}\n") == text_key(text)


@pytest.mark.parametrize(
    "change", [{"gates": "off"}, {"gate": "x"}, {"threshold": 2}, {"neighbours": 0}, {"cues": 1}]
)
def test_a_wrong_setting_is_named(change):
    with pytest.raises(UsageError, match=f"file: '?{next(iter(change))}"):
        Settings().changed(change, "file")
