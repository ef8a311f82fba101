import csv
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lab.batches.rows import MOST_BYTES, read_rows
from lab.errors import BadInput

ROWS = [{"who": "Park, Ada", "code": "007"}, {"who": "Zoë", "code": "1.50"}]


@pytest.fixture
def read(tmp_path):
    def read(content, name="rows.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_rows(tmp_path / name, {"who", "code"})

    return read


@pytest.mark.parametrize(
    "text",
    [
        'who,code\n"Park, Ada",007\nZoë,1.50\n',
        '\ufeffwho,code\r\n"Park, Ada",007\r\nZoë,1.50',
        "who;code\nPark, Ada;007\nZoë;1.50\n",
        "sep=;\r\nwho;code\r\nPark, Ada;007\r\nZoë;1.50\r\n",
        "who\tcode\nPark, Ada\t007\nZoë\t1.50\n",
        '\nwho , code\n\n"Park, Ada", 007\n,\nZoë , 1.50\n\n',
        'Who,CODE\n"Park, Ada",007\nZoë,1.50\n',
        'Testers, by "team\n\n# Kept by QA; ask first\r\nwho;Code\nPark, Ada;007\nZoë;1.50\n',
        'Who,\n,\nwho,code\n"Park, Ada",007\nZoë,1.50\n',
        'who,code,,\n"Park, Ada",007,,\nZoë,1.50,,\n',
    ],
)
def test_a_csv_reads_the_same_however_it_was_saved(read, text):
    assert read(text) == ROWS


def test_a_value_that_spells_an_input_does_not_make_the_rows_above_it_notes(read):
    assert read("Ada,1\nBo,code\nCy,3\n") == [{"Ada": "Bo", "1": "code"}, {"Ada": "Cy", "1": "3"}]


def test_json_values_keep_their_spelling(read):
    assert read('[{"price": 1.50, "n": 7, "on": true}]', "rows.json") == [
        {"price": "1.50", "n": "7", "on": "true"}
    ]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("who,code\nPark, Ada,007\n", "r.csv", r"r.csv:2: '007' is in column 3"),
        ("who,code\nAda\n", "r.csv", r"r.csv:2: there is no value for 'code'"),
        ("Title\nwho,code\nAda\n", "r.csv", r"r.csv:3: there is no value for 'code'"),
        ("who,Who\nA,B\n", "r.csv", r"r.csv:1: 'who' is named 2 times"),
        ("who,who\nA,B\n", "r.csv", r"r.csv:1: 'who' is named 2 times"),
        ('who\n"Ada\nBo\n', "r.csv", r"r.csv:3: .*quotes"),
        ("who\nZoë\n".encode("cp1252"), "r.csv", r"r.csv:2: this is not UTF-8"),
        ("who\n", "r.csv", "no rows"),
        ('[{"who": "A"},\n]', "r.json", r"r.json:\d:\d+: this is not JSON"),
        ('{"who": "A"}', "r.json", "list of objects"),
        ('[{"who": null}]', "r.json", "row 1: 'who' must be text"),
        ('[{"who": "A", "who": "B"}]', "r.json", "named 2 times"),
        pytest.param("[" * 100_000, "r.json", "list of objects", id="deep"),
        pytest.param(b"a" * (MOST_BYTES + 1), "r.csv", "larger than 10 MB", id="large"),
        pytest.param("a\n" * 4_000_000, "r.csv", "more than 100,000 rows", id="long"),
        pytest.param("," * 10**6 + "a\n" + "1\n" * 10**4, "r.csv", "more than 1,000 columns", id="wide"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_place_and_cause(read, content, name, message):
    with pytest.raises(BadInput, match=message):
        read(content, name)


cells = (
    st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=12).map(str.strip).filter(bool)
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.fixed_dictionaries({"a": cells, "b": cells}), min_size=1, max_size=4), st.sampled_from(",;\t")
)
def test_any_text_survives_both_formats(tmp_path, read, rows, delimiter):
    with (tmp_path / "any.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, ["a", "b"], delimiter=delimiter, quoting=csv.QUOTE_ALL)
        writer.writeheader()
        writer.writerows(rows)

    assert read_rows(tmp_path / "any.csv") == rows
    assert read(json.dumps(rows), "any.json") == rows
