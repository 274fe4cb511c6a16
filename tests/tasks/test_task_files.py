import csv
import io
import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from usr.plugins.dspy_rlm.helpers.tasks import files
from usr.plugins.dspy_rlm.helpers.tasks.splits import place
from usr.plugins.dspy_rlm.helpers.tasks.task import BadTasks, Split, Task

HEAD = "id,instruction,reference\n"
ONE = '{"id": "a", "instruction": "Say it", "reference": "no"}'
text = st.text("ab ,;\"'\n#:{é[", min_size=1).map(str.strip).filter(bool)


def read(name, content):
    return files.read(name, content if isinstance(content, bytes) else content.encode()).tasks


@given(st.lists(st.tuples(text, text), min_size=1, max_size=4))
def test_every_format_gives_the_same_tasks(pairs):
    rows = [{"id": str(n), "instruction": a, "reference": b} for n, (a, b) in enumerate(pairs)]
    table = io.StringIO()
    csv.writer(table, delimiter=";").writerows([rows[0], *(row.values() for row in rows)])
    written = {
        "t.json": json.dumps({"tasks": rows}, indent=1),
        "t.jsonl": "\n".join(map(json.dumps, rows)),
        "t.yaml": yaml.safe_dump(rows),
        "t.csv": table.getvalue(),
    }
    for name, content in written.items():
        assert read(name, content) == [Task(**row) for row in rows]


@pytest.mark.parametrize(
    "name, content",
    [
        ("T.CSV", "\ufeffMy tasks;;\r\n\r\n ID ;Instruction;REFERENCE;\r\n;;\r\n007;Go;1.10;\r\n\r\n"),
        (
            "t.csv",
            "sep=|\nid|instruction|reference|notes\n007|Go|1.10|mine\nid|instruction|reference|notes\n",
        ),
        ("t.yml", "Tasks:\n- {Id: 007, Instruction: Go, Reference: 1.10}"),
        ("t.yaml", "---\n- id: 007\n  instruction: Go\n  reference: 1.10\n  context: null\n"),
        ("t.jsonl", '\ufeff\r\n{"ID": "007", "instruction": "Go", "reference": 1.10, "split": ""}\r\n\r\n'),
    ],
)
def test_a_file_as_people_save_it_reads_as_typed(name, content):
    assert read(name, content) == [Task(id="007", instruction="Go", reference="1.10")]


@pytest.mark.parametrize(
    "name, content, message",
    [
        ("t.csv", HEAD + 'a,"two\nlines",x\nb,Go,\n', "Line 4: reference: Field required"),
        ("t.csv", HEAD + "a,Go, then stop,x\n", "Line 2: more cells"),
        ("t.csv", HEAD + 'a,"open,x\n', "Line 2: not valid CSV"),
        ("t.csv", (HEAD + "a,Café,x").encode("cp1252"), "Line 2: the file is not UTF-8"),
        ("t.csv", "a,Go,x\n", "Line 1: no header"),
        ("t.csv", HEAD, "holds no tasks"),
        ("t.csv", "id,instruction,reference,judge\na,Go,(,regex", "Line 2: the reference is not"),
        ("t.csv", f"tool_results,{HEAD}sunny,a,Go,x", "Line 2: tool_results: name the tool"),
        ("t.tsv", 'instruction\ttool_results\nGo\t{"a": "1"}, {"b": "2"}', "Line 2: .*several JSON values"),
        ("t.csv", "id,instruction,reference,judge\na,Go,x,fuzzy", "Line 2: judge"),
        ("t.json", f"[\n{ONE},\n{ONE}\n]", "Line 3: the id is already used on line 2"),
        (
            "t.json",
            f'[\n{ONE},\n{{"id": "b",\n"tool_results": {{}}}}]',
            "Line 3: instruction: Field required",
        ),
        ("t.jsonl", f"{ONE}\n{ONE[:-1]}", "Line 2: not valid JSON"),
        ("t.jsonl", f"{ONE}\n5", "Line 2: item 1 is not a task"),
        ("t.json", '{"id": "a", "id": "b"}', "given twice"),
        ("t.json", "[" * 100_000, "deeper than 8"),
        ("t.yaml", "[" * 100, "deeper than 8"),
        ("t.yaml", "- &a {id: a}\n- *a", "Line 2: aliases"),
        ("t.yaml", "- id: a\n\tinstruction: b", "Line 2: not valid YAML"),
        ("t.json", " " * (files.MAX_BYTES + 1), "larger than 10 MB"),
        ("t.xlsx", "", "must end in"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_refused_with_its_line_and_cause(name, content, message):
    with pytest.raises(BadTasks, match=message):
        read(name, content)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.json", "[]" * 51),
        ("t.json", "null " * 101),
        ("t.yaml", "---\n" * 50),
        ("t.csv", HEAD + "\n" * 101),
    ],
    ids=lambda value: value[:6],
)
def test_a_file_of_empty_pieces_is_not_read_to_its_end(name, content, monkeypatch):
    monkeypatch.setattr(files, "MAX_PIECES", 100)
    with pytest.raises(BadTasks, match="more than 100 "):
        read(name, content)


def splits(rows):
    return [each.task.split for each in place([Task(**row) for row in rows], range(1, len(rows) + 1), {}, {})]


def test_splits_are_assigned_in_their_shares_whatever_the_order(task):
    rows = [task(n) for n in range(40)]
    assert [splits(rows).count(split) for split in Split] == [16, 12, 12, 0]
    assert splits(rows[::-1]) == splits(rows)[::-1]


@given(st.lists(st.lists(st.sampled_from("abcdefgh"), max_size=2), min_size=2, max_size=12))
def test_tasks_from_one_session_share_a_split(sessions):
    rows = [
        {"id": str(n), "instruction": str(n), "reference": "x", "source_sessions": s}
        for n, s in enumerate(sessions)
    ]
    for session in "abcdefgh":
        assert len({split for split, own in zip(splits(rows), sessions, strict=True) if session in own}) <= 1


def test_given_splits_must_be_complete_and_keep_duplicates_together(task):
    with pytest.raises(BadTasks, match="Line 2: give every task a split"):
        splits([task(1, split="train"), task(2)])
    with pytest.raises(BadTasks, match=r"Line 2: .*related to the task on line 1"):
        splits([task(1, split="train"), task(2, split="test", instruction=" SAY  1")])


def test_text_under_an_unnamed_column_is_listed_as_left_out():
    assert files.read("t.csv", b",id,instruction,reference,\n0,a,Say hi,hi,\n").ignored == ["column_1"]
