"""The CSV of pairs, as spreadsheets and people save it, and the names of its results."""

import csv
import io
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hair_pipeline.batch import pairs, table
from hair_pipeline.errors import HairError

CLEAN = "source,reference,output\n민지.jpg,b c.jpg,007.png\nd.jpg,e.jpg,\n"
ROWS = [("민지.jpg", "b c.jpg", "007.png", None), ("d.jpg", "e.jpg", "", None)]


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "pairs.csv").write_bytes(text.encode(encoding))
        return tmp_path / "pairs.csv"

    return save


def cells(path, encoding=None):
    return [(row.source, row.reference, row.output, row.problem) for row in table.read_table(path, encoding)]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", "\n\n,,\n  \n"),
        CLEAN.replace("source,reference", "SOURCE,\u00a0Reference "),
        CLEAN.replace("e.jpg,", "e.jpg"),
        CLEAN.replace("d.jpg", "\ufeffsource,reference,output\nd.jpg"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        'My "best haircuts, 2027\n\n' + CLEAN,
        'Output,"my\nnotes",Reference,Source\n007.png,"a;b,\nc",b c.jpg,민지.jpg\n,only a note,,\n,,e.jpg,d.jpg\n',
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_spelling_gives_the_same_rows(saved, text, encoding):
    assert cells(saved(text, encoding)) == ROWS


def test_a_legacy_encoding_must_be_named(saved):
    path = saved(CLEAN, "cp949")
    with pytest.raises(HairError, match="--encoding"):
        cells(path)
    with pytest.raises(HairError, match="no text encoding named 'korean-ish'"):
        cells(path, "korean-ish")
    assert cells(path, "cp949") == ROWS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header row"),
        ("a.jpg,b.jpg\n", "no header row"),
        ("source,reference\n,\n", "no pairs"),
        ("source,reference,Source\na,b,c\n", "two columns named 'source'"),
        ('source,reference\na,b\n"c,d\ne,f\n', "line 3: a quote is never closed"),
    ],
)
def test_an_ambiguous_table_is_refused(saved, text, message):
    with pytest.raises(HairError, match=message):
        cells(saved(text))


def test_a_bad_row_is_marked_with_its_line(saved):
    rows = table.read_table(saved("source,reference\n\na.jpg,\nsmith, ann.jpg,b.jpg\na.jpg,b.jpg\n"))
    assert [row.line for row in rows] == [3, 4, 5]
    assert "no reference" in rows[0].problem
    assert "more cells than the header" in rows[1].problem
    assert rows[2].problem is None


def test_the_limits_are_kept(saved, monkeypatch):
    monkeypatch.setattr(pairs, "MAX_PAIRS", 1)
    with pytest.raises(HairError, match="2 pairs, and the limit is 1"):
        pairs.from_table(saved(CLEAN))
    monkeypatch.setattr(table, "MAX_BYTES", 10)
    with pytest.raises(HairError, match="larger than"):
        cells(saved(CLEAN))


NAME = st.text("ab한é,;|\"' .=", min_size=1, max_size=8).map(str.strip).filter(bool)


@given(st.lists(st.tuples(NAME, NAME), min_size=1, max_size=4), st.sampled_from(",;\t"), st.booleans())
def test_what_a_csv_writer_writes_is_read_back(saved, names, delimiter, quote_all):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL)
    writer.writerows([("source", "reference"), *names])
    assert cells(saved(text.getvalue())) == [(*pair, "", None) for pair in names]


@given(st.text('ab,;"\n\r\0/\\. ', max_size=30))
def test_any_text_gives_safe_names_or_a_message(saved, tmp_path, text):
    try:
        listed = pairs.from_table(saved(f"source,reference,output\n{text}"))
    except HairError:
        return
    inputs = pairs.Inputs(pair.source for pair in listed)
    for pair in pairs.checked(listed, tmp_path / "out", inputs):
        assert pair.problem or tmp_path / "out" in (tmp_path / "out" / pair.name).resolve().parents


def test_paths_are_relative_to_the_table(saved, tmp_path):
    (pair,) = pairs.from_table(saved("source,reference,output\nphotos\\a.jpg,/photos/b.jpg,ann\n"))
    assert (pair.source, pair.reference, pair.name) == (tmp_path / "photos/a.jpg", Path("/photos/b.jpg"), "ann.png")


def test_default_names_are_distinct_wherever_the_command_starts(saved, tmp_path, monkeypatch):
    path = saved("source,reference\na.jpg,b.jpg\nx/c.jpg,b.jpg\ny/C.jpg,b.jpg\n")
    names = [pair.name for pair in pairs.from_table(path)]
    assert names[0] == "a__b.png"
    assert len({name.lower() for name in names}) == 3
    monkeypatch.chdir(tmp_path)
    assert [pair.name for pair in pairs.from_table(Path("pairs.csv"))] == names
