"""The forms of file that hold rows, and what is said when one cannot be read."""

import json
import random
import subprocess

import pytest
from conftest import BUILD, as_lines, cled, parse_lines
from log_layouts import FORMS, GOOD, LOOP, as_table

ROWS = [{"id": "a", "text": GOOD}, {"id": "b", "text": LOOP}, {"id": "c", "text": ""}]
VERDICTS = [("a", "clean"), ("b", "corrupted"), ("c", "corrupted")]


@pytest.fixture
def check(tmp_path):
    def run(name, content, *options, status=1):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return cled("check", name, "--json", *options, cwd=tmp_path, status=status)

    return run


def verdicts(done):
    return [(line["id"], line["verdict"]) for line in parse_lines(done.stdout)]


@pytest.mark.parametrize("name", FORMS)
def test_records_in_every_form(check, name):
    assert verdicts(check(name, FORMS[name](ROWS))) == VERDICTS
    renamed = [{"Key": row["id"], "Answer": row["text"]} for row in ROWS]
    flags = ["--text-field", "Answer", "--id-field", "/Key"]
    assert verdicts(check(name, FORMS[name](renamed), *flags)) == VERDICTS


@pytest.mark.parametrize(
    "table",
    [
        "Answers of the week\n\n" + as_table(ROWS),
        "Answers of the week,\r\n,\r\n" + as_table(ROWS) + ",\r\n\r\n",
        "sep=;\n" + as_table(ROWS, delimiter=";"),
        as_table(ROWS, delimiter="|"),
        f'id, text\na, "{GOOD}"\nb, {LOOP}\nc, \n',
        as_table(ROWS, lineterminator="\r"),
        as_table(ROWS).replace("id,text", "ID, Text ").rstrip(),
        as_table(ROWS).replace("\r\n", ",,\n"),
    ],
    ids=range(8),
)
def test_tables_as_spreadsheets_save_them(check, table):
    assert verdicts(check("t.csv", table)) == VERDICTS


def test_a_table_of_one_column_has_blank_answers_but_no_blank_rows(check):
    found = verdicts(check("t.csv", f'text\n"{GOOD}"\n""\n\n""\n'))
    assert found == [("t.csv:2", "clean"), ("t.csv:3", "corrupted"), ("t.csv:5", "corrupted")]


@pytest.mark.parametrize(
    ("name", "table", "texts"),
    [
        ("t.tsv", 'text\n"Yes," she said.\nA 5" nail\n', ['"Yes," she said.', 'A 5" nail']),
        ("t.csv", 'text\nA 5" nail\n" a\r\n""b"" "\n', ['A 5" nail', ' a\n"b" ']),
    ],
)
def test_cells_keep_their_quotation_marks_and_spaces(tmp_path, name, table, texts):
    (tmp_path / name).write_bytes(table.encode())
    read, given = (
        [line["features"] for line in parse_lines(done.stdout)]
        for done in (
            cled("features", "--json", tmp_path / name),
            cled("features", "--json", "--jsonl", given=as_lines({"text": t} for t in texts)),
        )
    )
    assert read == given


@pytest.mark.parametrize("name", ["array.json", "values.json", "table.csv", "log.jsonl.zst"])
def test_rows_are_whole_wherever_the_reads_cut_them(check, name):
    chance = random.Random(0)
    pieces = ['"', "\\", "\\\\", '\\"', "]", "}", "{", "[", ",", "\n", " word ", "é"]
    texts = ["a" + "".join(chance.choices(pieces, k=chance.randrange(200))) for _ in range(6000)]
    rows = [{"id": str(i), "text": text} for i, text in enumerate([*texts, GOOD * 4000])]
    expected = check("plain.jsonl", as_lines(rows)).stdout
    assert check(name, FORMS[name](rows)).stdout == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", f"id,text\na,{GOOD}\nb,Yes.\n", "t.csv:2: the row has 3 cells and the header 2"),
        ("t.csv", 'id,text\na,Yes.\nb,"No.\nc,Yes.\n', "t.csv:3: a quoted cell is not closed"),
        ("t.csv", "id,text\na,café\n".encode("cp1252"), "t.csv:2: the row is not UTF-8; save"),
        ("t.csv", "id,kind,answer\n1,text,Yes\n2,text,No\n", "The fields are /id, /kind, /answer"),
        ("t.csv", "text,text\na,b\n", "two columns are called text"),
        ("t.json", json.dumps(ROWS)[:-9], "t.json#3: the JSON is cut short"),
        ("t.json", json.dumps(ROWS).replace('"b"', "b"), "t.json#2: not valid JSON"),
        ("t.parquet", b"PAR1\x15\x04", "cled.scan"),
        ("data.bin", b"PAR1\x15\x04", "does not read Parquet"),
        ("t.xlsx", b"PK\x03\x04", "save the sheet as CSV"),
    ],
    ids=range(10),
)
def test_what_cannot_be_read_is_named_with_its_place(check, name, content, message):
    assert message in check(name, content, status=2).stderr


@pytest.mark.parametrize("first", ["[]", '[{"a":', "{", "[INFO] Started."])
def test_a_bad_first_line_costs_only_itself(check, first):
    assert verdicts(check("log.jsonl", f"{first}\n{as_lines(ROWS)}", status=2)) == VERDICTS


def test_endless_nesting_is_refused_by_its_limit(check):
    assert "limit of 128" in check("log.jsonl", "[" * 10**6, status=2).stderr


@pytest.mark.parametrize("name", [n for n in FORMS if n.endswith(("gz", "zst", "xz", "bz2"))])
def test_compressed_data_that_is_cut_or_damaged_is_an_error(check, name):
    whole = FORMS[name](ROWS)
    assert "cut short" in check(name, whole[:-6], status=2).stderr
    assert "data is" in check(name, whole[:20] + b"\xff" * 30 + whole[50:], status=2).stderr


@pytest.mark.parametrize("flag", ["text", "prompt", "id", "tokens", "replica", "time"])
@pytest.mark.parametrize("name", ["log.jsonl", "table.csv"])
def test_a_field_that_no_record_has_is_one_error_that_lists_the_others(check, name, flag):
    rows = [{"text": GOOD, "question": "When?"}] * 3000
    done = check(name, FORMS[name](rows), f"--{flag}-field", "qestion", status=2)
    (error,) = [line for line in done.stderr.splitlines() if line.startswith("cled:")]
    assert "qestion" in error and "/text, /question" in error


def test_a_field_that_only_a_late_record_has_is_no_error(check):
    rows = [{"text": GOOD}] * 5000 + [{"text": GOOD, "question": "When?"}]
    check("log.jsonl", as_lines(rows), "--prompt-field", "question", status=0)


def test_rows_in_no_known_layout_are_one_error_however_many_files_have_them(tmp_path):
    for name in ("a.jsonl", "b.jsonl"):
        (tmp_path / name).write_text(as_lines([{"out": {"words": GOOD}}] * 50))
    error, _ = cled("check", "a.jsonl", "b.jsonl", cwd=tmp_path, status=2).stderr.splitlines()
    assert "--text-field" in error and "/out/words" in error and "1 more file" in error


def test_a_pipe_hears_of_a_wrong_field_before_it_ends():
    command = ["timeout", "60", BUILD / "cled", "check", "--text-field", "answer"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.write(as_lines([{"text": "Yes."}] * 200).encode())
        process.stdin.flush()
        assert b"The fields are /text" in process.stderr.readline()
        process.stdin.close()
        assert process.wait() == 2


@pytest.mark.parametrize("encode", [as_lines, json.dumps, as_table])
def test_a_field_flag_implies_records(encode):
    done = cled("check", "--json", "--text-field", "text", given=encode(ROWS), status=1)
    assert verdicts(done) == VERDICTS


@pytest.mark.parametrize("name", ["answer.json", "answer.log"])
@pytest.mark.parametrize("value", [{"city": "Lima"}, [{"city": "Lima"}, {"city": "Quito"}]])
def test_a_json_file_in_no_known_layout_is_an_error_with_its_cures(check, name, value):
    done = check(name, json.dumps(value, indent=1), status=2)
    assert all(word in done.stderr for word in ("/city", "--text-field", "--layout text"))
    assert verdicts(check(name, json.dumps(value), "--layout", "text", status=0)) == [
        (name, "clean")
    ]


@pytest.mark.parametrize("encode", [as_lines, json.dumps, as_table])
def test_rows_are_rows_whatever_the_name(check, encode):
    assert verdicts(cled("check", "--json", given=encode(ROWS), status=1)) == VERDICTS
    assert verdicts(check("log.txt", encode(ROWS))) == VERDICTS


def test_a_pipe_of_json_lines_in_no_known_layout_is_an_error():
    assert (
        "The fields are /city"
        in cled("check", given=as_lines([{"city": "Lima"}] * 2), status=2).stderr
    )


@pytest.mark.parametrize(
    "answer",
    [
        '{"city": "Lima"}',
        '[{"city": "Lima"}, {"city": "Quito"}]',
        "[1] The report is due on Tuesday.",
        "Text, pictures and sound\nAll of these are supported.\n",
        "| Input | Output |\n| --- | --- |\n| one | two |\n",
    ],
)
def test_an_answer_on_standard_input_stays_one_text(answer):
    assert [name for name, _ in verdicts(cled("check", "--json", given=answer, status=None))] == [
        "-"
    ]


def test_a_folder_is_its_logs_with_the_oldest_first(tmp_path):
    order = ["a.jsonl.10.gz", "a.jsonl.2", "a.jsonl", "deep/b.json"]
    for name in [*order, ".git/x.jsonl", "_SUCCESS.json"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(as_lines([{"id": name, "text": GOOD}]))
    (tmp_path / "README.md").write_text(LOOP)
    (tmp_path / "info.json").write_text('{"rows": 4}')
    (tmp_path / "scores.jsonl").write_text('{"value": 1}\n')
    done = cled("check", "--json", tmp_path)
    assert [name for name, _ in verdicts(done)] == order
    assert all(word in done.stderr for word in ("skipped 1 file", "info.json", "scores.jsonl"))


def test_a_folder_with_nothing_to_judge_is_an_error(tmp_path):
    assert "the folder has no" in cled("check", tmp_path, status=2).stderr
    (tmp_path / "scores.jsonl").write_text('{"value": 1}\n')
    assert "The fields are /value" in cled("check", tmp_path, status=2).stderr
