import contextlib
import json
import shutil
import sqlite3
from pathlib import Path

import pandas as pd
import pytest
import scipy.sparse

from benchkit.analysis.suite_results import read_cells
from benchkit.report.results import Results
from benchkit.store import schema
from benchkit.store.database import Store
from helpers import COINS, DATA, numbers, rows, run, run_suite, write, write_policy

SUITE = """
runs = 4
metrics = ["regret"]
[[environments]]
id = "graph"
matrix = "g.csv"
means = [0, 1]
[[environments]]
id = "bandit"
sweep = { arms = [2, 3] }
[[policies]]
id = "mine.py:Fixed"
[[policies]]
id = "ucb"
[[stopping]]
id = "horizon"
rounds = 50
"""


def sql(path, statement):
    with contextlib.closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


@pytest.mark.slow
def test_only_what_is_missing_or_changed_is_computed(tmp_path):
    folder = tmp_path / "a"
    write_policy(folder / "mine.py", "return aid.ARM", top="import aid")
    write(folder / "aid.py", "import deeper\nARM = deeper.ARM")
    write(folder / "deeper.py", "ARM = 0")
    write(folder / "g.csv", "1,0\n0,1")

    def computed(text=SUITE, **options):
        return run_suite(
            write(folder / "s.toml", text), store=folder / "s.sqlite", **options
        ).computed

    assert [computed(), computed(), computed(runs=2), computed(force=True)] == [24, 0, 0, 24]
    assert computed(policies="uniform") == 12
    assert computed(SUITE.replace("[2, 3]", "[4, 3, 2]")) == 8
    assert (
        computed(
            SUITE.replace('"ucb"', '"ucb"\nlabel = "x"\nanytime = false').replace(
                "[2, 3]", "[3, 2]"
            )
        )
        == 0
    )
    write(folder / "deeper.py", "ARM = 1")
    assert computed() == 12
    write(folder / "g.csv", "1,1\n0,1")
    assert computed() == 8
    write(folder / "unrelated.py", "")
    folder = Path(shutil.move(folder, tmp_path / "b"))
    assert computed() == 0
    assert computed(SUITE.replace('["regret"]', '["regret", "simple-regret"]')) == 24
    assert computed(runs=5) == 6
    assert numbers(run_suite(folder / "s.toml", store=folder / "s.sqlite")) == numbers(
        run_suite(folder / "s.toml")
    )


def test_files_in_a_tuple_are_keyed_by_content(tmp_path):
    class Reads:
        def __init__(self, problem, rng, *, files: tuple[Path, ...]):
            self.arm = int(files[0].read_text())

        def select(self, t):
            return self.arm

        def update(self, arm, feedback):
            pass

    for arm, regret in (0, 80), (3, 0):
        write(tmp_path / "arm.txt", str(arm))
        assert run(COINS, [{"id": Reads, "files": ["arm.txt"]}], store="s.sqlite").summary["mean"][
            0
        ] == pytest.approx(regret)


def foreign(path):
    sql(path, "CREATE TABLE mine (x)")


def newer(path):
    shutil.copy(DATA / "format-1.sqlite", path)
    sql(path, "PRAGMA user_version = 99")


def torn(path):
    content = (DATA / "format-1.sqlite").read_bytes()
    path.write_bytes(content[:20_000] + b"\xff" * 9000 + content[29_000:])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: path.write_text("some notes\n" * 50), "corrupt or not a benchkit store"),
        (
            lambda path: path.write_bytes((DATA / "format-1.sqlite").read_bytes()[:10_000]),
            "corrupt",
        ),
        (torn, "corrupt"),
        (foreign, "not a benchkit store"),
        (newer, "newer benchkit"),
    ],
)
def test_an_unusable_store_is_left_untouched(tmp_path, command, make, cause):
    make(path := tmp_path / "s.sqlite")
    before = path.read_bytes()
    for words in (
        ("run", "--env", COINS, "--policy", "ucb", "--store"),
        ("report", "--store"),
        ("merge",),
        ("verify",),
    ):
        assert cause in command(*words, path, status=2).stderr
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


def contents(path):
    store = Store(path)
    frames = {
        m.name: [
            getattr(Results(m, read_cells(store, m)), name)
            for name in ("summary", "runs", "curves")
        ]
        for _, m in store.suites()
    }
    return {
        name: [json.loads(frame.to_json(orient="records")) for frame in each]
        for name, each in frames.items()
    }


@pytest.mark.parametrize("later_formats", [[], [("ALTER TABLE cells ADD COLUMN later",)]])
def test_format_1_opens_whole(tmp_path, monkeypatch, command, later_formats):
    monkeypatch.setattr(schema, "MIGRATIONS", schema.MIGRATIONS + later_formats)
    path = Path(shutil.copy(DATA / "format-1.sqlite", tmp_path))
    found = contents(path)
    for name, frames in json.loads((DATA / "format-1.json").read_text()).items():
        for expected, actual in zip(frames, found[name], strict=True):
            for old, new in zip(expected, actual, strict=True):
                if (old.get("ci_low") or 0) < 0:  # intervals now keep to the metric's range
                    old["ci_low"] = 0
                assert {key: new[key] for key in old} == pytest.approx(old)
    Store(path, create=True)
    assert contents(path) == found
    assert sql(path, "PRAGMA user_version") == [(len(schema.MIGRATIONS),)]
    assert "First cause" in command("report", "regret", "--store", path, status=1).stdout


def test_report_repeats_and_exports(command):
    words = "--env", COINS, "--policy", "ucb", "--policy", "uniform", "--runs", 3, "--jobs", 1
    for form in "table", "csv", "json", "markdown", "latex":
        assert (
            command("run", *words, "--format", form).stdout
            == command("report", "run", "--format", form).stdout
        )
    command("report", "--values", "v.csv", "--curves", "c.csv")
    values, curves = pd.read_csv("v.csv"), pd.read_csv("c.csv")
    assert values["value"].tolist() == curves.query("round == 10000")["value"].tolist()
    assert values["value"][:3].mean() == pytest.approx(
        float(rows(command("report", "--format", "csv").stdout)[0]["mean"])
    )
    pytest.importorskip("pyarrow")
    command("report", "--values", "v.parquet", "--curves", "c.parquet")
    assert pd.read_parquet("c.parquet")["value"].tolist() == pytest.approx(curves["value"].tolist())


def test_merge_unites_and_refuses_a_conflict(command):
    run(COINS, ["ucb"], store="a.sqlite")
    run(COINS, ["ucb", "uniform"], runs=7, store="b.sqlite")
    sql("b.sqlite", "UPDATE measures SET value = value + 1e-12")
    assert "Added 14 runs" in command("merge", "a.sqlite", "b.sqlite", "--store", "c.sqlite").stderr
    assert run(COINS, ["ucb", "uniform"], runs=7, store="c.sqlite").computed == 0
    sql("b.sqlite", "UPDATE measures SET value = value + 1e-6 WHERE run = 2")
    before = Path("a.sqlite").read_bytes()
    assert (
        "two different results for run 2 of ucb"
        in command("merge", "b.sqlite", "--store", "a.sqlite", status=2).stderr
    )
    assert Path("a.sqlite").read_bytes() == before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tampering", "finding"),
    [
        ("UPDATE measures SET value = value * 0.999 WHERE run = 17", "run 17: regret is stored as"),
        ("UPDATE curves SET points = zeroblob(800) WHERE run = 3", "run 3: the curve"),
        ("UPDATE runs SET rounds = 5 WHERE run = 1", "run 1: its length"),
        ("""UPDATE cells SET record = replace(record, '["k"]', '[]')""", "stored as told []"),
    ],
)
def test_verify_catches_one_alteration(command, tampering, finding):
    run("random-causal", ["subset-ucb"], runs=20, store="s.sqlite")
    assert (
        "20 runs checked: 0 differences"
        in command("verify", "s.sqlite", "--all", "--jobs", 1).stdout
    )
    sql("s.sqlite", tampering)
    report = command("verify", "s.sqlite", "--all", "--jobs", 1, status=1).stdout
    assert finding in report
    assert "1 differences" in report


@pytest.mark.slow
def test_verify_runs_only_code_and_data_that_the_user_supplies(tmp_path, command):
    policy = write_policy(tmp_path / "mine.py", "open('ran', 'w').close(); return 0")
    write(tmp_path / "g.csv", "1,0\n0,1")
    run('graph[matrix="g.csv",means=[0,1]]', [policy], store="s.sqlite")
    (tmp_path / "ran").unlink()
    assert "--with" in command("verify", "s.sqlite", status=1).stdout
    assert not (tmp_path / "ran").exists()
    (tmp_path / "g.csv").rename("moved.csv")
    assert "--data" in command("verify", "s.sqlite", "--with", policy, status=1).stdout
    assert (
        "3 runs checked"
        in command("verify", "s.sqlite", "--with", policy, "--data", "moved.csv").stdout
    )


def test_verify_says_which_parameter_was_a_python_object(command):
    edges = scipy.sparse.csr_array([[1, 0.5], [0, 1]])
    run({"id": "graph", "edges": edges, "means": [0, 1]}, ["uniform"], runs=1, store="s.sqlite")
    report = command("verify", "s.sqlite", "--jobs", 1, status=1).stdout
    assert "NOT VERIFIED" in report
    assert "its `edges` was given as a Python object" in report


def test_verify_needs_no_help_with_an_object_that_is_a_default(tmp_path, command):
    file = tmp_path / "mine.py"
    policy = write_policy(file, "return int(self.arm(t)) % 4")
    file.write_text(file.read_text().replace("arm: int = 0", "arm=np.sqrt"))
    run(COINS, [policy], runs=1, store="s.sqlite")
    report = command("verify", "s.sqlite", "--with", policy, "--jobs", 1).stdout
    assert "1 runs checked: 0 differences" in report
