"""Tables give the right numbers, or are refused with advice that leads to them."""

from pathlib import Path

import pytest

from benchkit import InputError
from helpers import environment

STARS = "film,1,2,3,4,5\nNorth,10,20,30,25,15\nSouth,30,30,20,10,10\nWest,20,20,20,20,20\n"
BY_NAME = {"id": "ratings", "columns": list("12345")}
BY_NUMBER = {"id": "ratings", "columns": [2, 3, 4, 5, 6]}
VOTES = {"id": "ratings", "columns": ["bad", "good"]}
MEANS = {"id": "bandit"}
RATE = {"id": "bandit", "column": "rate"}


def means(text, world):
    Path("t.csv").write_text(text)
    key = "path" if world["id"] == "ratings" else "means"
    return environment(world | {key: "t.csv"}).means.tolist()


@pytest.mark.parametrize(
    ("text", "world", "expected"),
    [
        (STARS, BY_NAME, [0.5375, 0.35, 0.5]),
        ("Stars, 2026\n\n" + STARS.replace(",", ";"), BY_NAME, [0.5375, 0.35, 0.5]),
        (STARS.partition("\n")[2], BY_NUMBER, [0.5375, 0.35, 0.5]),
        ("film,a,b,c,d,e\n" + STARS.partition("\n")[2], BY_NUMBER, [0.5375, 0.35, 0.5]),
        ("ad,2026\nx,0.5\ny,0.25\n", {"id": "bandit", "column": "2026"}, [0.5, 0.25]),
        ('id,bad,good,text\n1,1,1,"a\n# 2 b"\n2,0,1,c\n3,1,0,"""d"""\n', VOTES, [0.5, 1, 0]),
        ('id,bad,good,text\n1,1,1,"a\n\n% b\nsep=;"\n2,0,1,c\n', VOTES, [0.5, 1]),
        ('name,bad,good\n"# 1 hit",1,1\nb,0,1\n# the end, "really\n', VOTES, [0.5, 1]),
        ("bad,good,text\n1,1,\n0,1,a; b\n1,0,c; d\n", VOTES, [0.5, 1, 0]),
        ("# bad good\n1 1\n0 1\n", VOTES, [0.5, 1]),
        ("Rate\nad,rate\nx,0.5\ny,0.25\n", RATE, [0.5, 0.25]),
        ("Contest,508\nad,rate\nx,0.5\ny,0.25\n", MEANS, [0.5, 0.25]),
        ("ad;rate\nx;1,200\ny;0,25\n", MEANS, [1.2, 0.25]),
        ("ad,rate\nx,1.200\ny,2\n", MEANS, [1.2, 2]),
        ("ad;rate\nx;1.2000\ny;2\n", MEANS, [1.2, 2]),
        ("kind,arm,rate\na,x,0.5\na,y,0.25\n", MEANS, [0.5, 0.25]),
    ],
)
def test_the_right_means(text, world, expected):
    assert means(text, world) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "world", "cause"),
    [
        (STARS, BY_NUMBER, "line 1 may be an arm, or pandas' header"),
        ("Stars\n" + STARS, BY_NUMBER, "line 2 may be an arm, or pandas' header"),
        (STARS.replace("1,2,3,4,5", "1,.75,.5,.25,0"), BY_NUMBER, "or pandas' header"),
        ("ad,2026\nx,0.5\ny,0.25\n", MEANS, "line 1 may be an arm, or pandas' header"),
        ('name,mean\nA,"1,200"\nB,950\n', MEANS, "line 2.*For thousands write 1200"),
        ("name;mean\nA;1.200\nB;950\n", MEANS, "thousands or decimals"),
        ("name\tmean\nA\t1.200\nB\t9,5\n", MEANS, "thousands or decimals"),
        ("mean\n1,200\n950\n", MEANS, "thousands or decimals"),
        ("A,1,200\nB,950\n", {"id": "bandit", "column": 2}, "line 1 has more entries"),
        ('A,"1,200.5"\nB,950\nC,800\n', MEANS, "line 1, column 2"),
        ("x,0.5\ny,oops\nz,0.3\nw,0.1\n", MEANS, "line 2, column 2"),
        ("ad,day,bad,good\nA,mon,9,1\nB,mon,8,2\nA,tue,5,5\n", VOTES, "line 4: 'A' is listed"),
        ("day,ad,bad,good\n2026-01-01,A,9,1\n2026-01-02,A,8,2\n", VOTES, "'A' is listed"),
        ("user,film,rate\n1,N,5\n2,N,3\n3,S,2\n", RATE, "'N' is listed twice"),
        ("user,film,stars\n1,N,5\n2,N,3\n1,S,2\n", {"id": "bandit", "column": 3}, "'N' is listed"),
        ("item,rate\n1,5\n1,3\n2,2\n", RATE, "'1' is listed twice"),
        ('id,bad,good,text\n1,1,1,"open\n2,0,1,b\n3,1,0,c\n', VOTES, "line 2: .* never closed"),
        ("name,bad,good\na,1,1\n# 1 hit,0,9\nb,1,0\n", VOTES, "line 3 may be a comment or an arm"),
    ],
)
def test_what_could_be_read_in_two_ways_is_refused(text, world, cause):
    with pytest.raises(InputError, match=cause):
        means(text, world)


@pytest.mark.parametrize(
    ("field", "entry"), [("real", "0,5"), ("real", "0.5x"), ("integer", "0.5"), ("real", "0 5")]
)
def test_matrix_market_is_never_read_in_part(field, entry):
    banner = f"%%MatrixMarket matrix coordinate {field} general\n"
    Path("g.mtx").write_text(f"{banner}2 2 3\n1 1 1\n1 2 {entry}\n2 2 1\n")
    with pytest.raises(InputError, match="line 4"):
        environment('graph[edges="g.mtx",means=[0,1]]')
