"""Each network format: what is read, and what is refused."""

import gzip
import itertools

import numpy as np
import pytest

from benchkit import InputError
from benchkit.problems import limits
from benchkit_plugins.causal.bayes_net import BayesNet
from benchkit_plugins.causal.bayes_net.formats import read_network
from benchkit_plugins.causal.bayes_net.net import read_net
from helpers import DATA, environment

FILES = DATA / "networks"


def means(name, target="Y", state="yes"):
    world = BayesNet(None, np.random.default_rng(0), path=FILES / name, target=target, state=state)
    arms = np.arange(world.problem.n_arms)
    return dict(zip(map(world.arm_name, arms), world.mean(arms), strict=True))


def edited(name, *changes):
    """A sample's text, with each pair of changes as (old, new)."""
    text = (FILES / name).read_text()
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in text
        text = text.replace(old, new, 1)
    return text


def read(name, text):
    return read_network(name, text if isinstance(text, bytes) else text.encode())


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [
        ("hugin-comments.net", "A=a0", "A=a1"),
        ("spaced-states.net", "A=very low", "A=very high"),
        ("default-row.bif", "A=a0", "A=a1"),
        ("network-name.bif", "A=a0", "A=a1"),
        ("names-differ-by-case.bif", "y=a0", "y=a1"),
        ("comma-state.bif", "A=a,0", "A=a,1"),
        ("interval-states.bif", "A=[0_1)", "A=[1_2)"),
        ("net.bif.gz", "A=a0", "A=a1"),
        ("valid.bifxml", "A=a0", "A=a1"),
    ],
)
def test_a_parent_and_its_child(name, first, second):
    assert means(name) == pytest.approx({first: 0.9, second: 0.2})


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("commented-states.net", {"A=a0": 0.1, "A=a1": 0.8}),
        ("indexed-rows.xbn", {"A=no": 0.11, "A=yes": 0.72, "B=no": 0.4, "B=yes": 0.55}),
        ("deterministic.xdsl", {"A=a0": 0.9, "A=a1": 0.2, "D=d0": 0.9, "D=d1": 0.2}),
        ("dropped-node.xdsl", {"A=a0": 0.9, "A=a1": 0.2, "D=d0": 0.55, "D=d1": 0.55}),
    ],
)
def test_other_samples(name, expected):
    assert means(name) == pytest.approx(expected)


def test_in_uai_the_child_comes_last_and_varies_fastest():
    found = means("noisy-copy.uai", "var_1", 0)
    assert found == pytest.approx({"var_0=0": 0.7, "var_0=1": 0.1, "var_0=2": 0.2})


def test_a_long_sparse_network():
    assert means("ladder.bif", "X49", "a")["R0=a"] == pytest.approx(0.75)


BIF = "network-name.bif"
NET = "hugin-comments.net"
XMLBIF = "valid.bifxml"
XDSL = "deterministic.xdsl"
XBN = "indexed-rows.xbn"
UAI = "noisy-copy.uai"
BIF_ROWS = "(a0) 0.9, 0.1;\n  (a1) 0.2, 0.8;"
HUGIN = ("net\n{", 'net\n{ HR_Desc = "50% of {this}; \\"or\\" that";')


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        (BIF, [BIF_ROWS, "table 0.9 0.2 0.1 0.8;"]),
        (BIF, [BIF_ROWS, "table 0.9 0.2 0.1 0.8;", "( Y | A )", '("Y" "A")']),
        (BIF, [BIF_ROWS, "default 0.2 0.8; (a0) 9e-1 .1"]),
        (BIF, ["( Y | A )", "(y|a)"]),
        (BIF, ["{ a0, a1 }", '{ "a0" // or "b"; }\n /* ) */ "a1" }']),
        (BIF, ["  (a1)", '  property url = "http://x;}"\n  (a1)']),
        (BIF, ["  type", "  property note one\n two;\n  TYPE"]),
        (BIF, ["network two_variables {\n}", "Saved on Monday\n\n"]),
        (BIF, ["variable A", "variable A A", "( A )", "( A A )", "| A )", "| A A )"]),
        (NET, ["node A", "discrete node A", '("yes" "no")', "(yes no)"]),
        (NET, ["net\n{\n}", "class Whole\n{ inputs = ();", "A=a1\n}", "\n}}"]),
        (NET, ["    data = ((", "model_nodes = (); model_data = (if (A == 1, 2, 3));\ndata=(("]),
        (NET, [*HUGIN, "0.9 0.1", "9 1", "0.5 0.5", "1 1"]),
        (NET, ["net\n", "My network\n\nnet\n"]),
        (XMLBIF, ["<BIF", '<!DOCTYPE BIF [<!ENTITY p "0.9">]><BIF', ">0.9", ">&p;"]),
        (XMLBIF, ["<?xml", "\n\n<?xml", "<NAME>Y", "<NAME>\n Y ", "0.1 0.2", "0.1<!-- - -->\n0.2"]),
        (XMLBIF, ["<OUTCOME>", "<!- OUTCOME are not used in pyAgrum BIFXML-><OUTCOME>"]),
    ],
)
def test_other_ways_to_write_the_same_table(name, changes):
    child = read(name, edited(name, *changes))["Y"]
    assert child.states == ["yes", "no"]
    assert child.table.ravel() == pytest.approx([0.9, 0.1, 0.2, 0.8])


@pytest.mark.parametrize(
    ("values", "states"),
    [("(2 5)", ["2", "5"]), ("(0 1 infinity)", ["0 - 1", "1 - infinity"]), ("()", ["0", "1"])],
)
def test_hugins_unlabelled_states_are_named_by_their_values(values, states):
    text = edited(NET, '("a0" "a1");', f'("" ""); state_values = {values};')
    assert read(NET, text)["A"].states == states


def test_a_legacy_encoding_matters_only_in_names():
    labelled = edited(NET, "    states", 'label = "Tørstof"; % é\n states')
    assert list(read(NET, labelled.encode("cp1252"))) == ["A", "Y"]
    with pytest.raises(InputError, match="line 5: it is not UTF-8"):
        read(NET, edited(NET, "a0", "é").encode("cp1252"))

    declared = edited(XDSL, "UTF-8", "ISO-8859-1", "a0", "é")
    assert read(XDSL, declared.encode("latin-1"))["A"].states == ["é", "a1"]


@pytest.mark.parametrize("name", [BIF, NET, UAI])
def test_utf_16_is_named_as_the_cause(name):
    with pytest.raises(InputError, match="not UTF-8"):
        read(name, edited(name).encode("utf-16"))


def test_xml_is_known_by_its_root():
    assert list(read("weka.bif", edited(XMLBIF))) == ["A", "Y"]
    assert list(read("genie.xml", edited(XDSL))) == ["A", "D", "Y"]


NOISY = """<smile><nodes>
<cpt id="A"><state id="a"/><state id="b"/><state id="c"/>
<probabilities>0.2 0.3 0.5</probabilities></cpt>
<cpt id="B"><state id="off"/><state id="on"/><probabilities>0.5 0.5</probabilities></cpt>
<noisymax id="Y"><state id="severe"/><state id="mild"/><state id="none"/><parents>A B</parents>
<strengths>1 2 0 1 0</strengths>
<parameters>0.6 0.3 0.1  0.1 0.5 0.4  0 0 1  0.2 0.2 0.6  0 0 1  0.01 0.09 0.9</parameters>
</noisymax></nodes></smile>"""


def test_a_noisy_max_node_is_the_strongest_of_its_causes():
    nothing = [0, 0, 1]
    from_a = [nothing, [0.6, 0.3, 0.1], [0.1, 0.5, 0.4]]
    from_b = [nothing, [0.2, 0.2, 0.6]]
    leak = [0.01, 0.09, 0.9]

    expected = np.zeros((3, 2, 3))
    for a, b in np.ndindex(3, 2):
        for i, j, k in itertools.product(range(3), repeat=3):
            expected[a, b, min(i, j, k)] += from_a[a][i] * from_b[b][j] * leak[k]
    assert read("n.xdsl", NOISY)["Y"].table == pytest.approx(expected, abs=1e-15)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1 2 0 1 0", "1 1 0 1 0", "line 6: the strengths of 'Y'"),
        ("1 2 0 1 0", "1 2 0 1 0 0", "line 6: the strengths of 'Y'"),
        ("  0.01 0.09 0.9", "", "line 7: .* 15 numbers, and needs 18"),
        ("0.6 0.3 0.1", "0.6 0.3 0.3", "line 7: .* add up to 1"),
        ("0 0 1", "0 0.5 0.5", "line 7: .* last row"),
    ],
)
def test_bad_noisy_max_nodes(old, new, message):
    with pytest.raises(InputError, match=message):
        read("n.xdsl", NOISY.replace(old, new, 1))


ROWS = "0.9 0.1 0.8 0.2 0.3 0.7 0.4 0.6"
TWO_PARENTS_UAI = "BAYES\n3\n2 2 2\n3\n1 0{0}A\n1 1{0}B\n3 0 1 2{0}Y\n2 .5 .5\n2 .5 .5\n8 " + ROWS
TWO_PARENTS_XDSL = (
    "<smile><nodes>"
    + "".join(
        f'<cpt id="{name}"><state id="0"/><state id="1"/><parents>{parents}</parents>'
        f"<probabilities>{table}</probabilities></cpt>"
        for name, parents, table in [("A", "", ".5 .5"), ("B", "", ".5 .5"), ("Y", "A B", ROWS)]
    )
    + '</nodes><extensions><genie app="{}"/></extensions></smile>'
)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("n.uai", TWO_PARENTS_UAI.format(" # the table of "), 0.8),
        ("n.uai", TWO_PARENTS_UAI.format("   # "), 0.3),
        ("n.xdsl", TWO_PARENTS_XDSL.format("GeNIe 4.1"), 0.8),
        ("n.xdsl", TWO_PARENTS_XDSL.format("aGrUM 3.3.1"), 0.3),
    ],
)
def test_agrum_lets_the_first_parent_vary_fastest(name, text, expected):
    network = read(name, text)
    first, _, child = network
    settings = [0 if parent == first else 1 for parent in network[child].parents]
    assert network[child].table[(*settings, 0)] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "text"),
    [("n.uai", TWO_PARENTS_UAI.format("\t# ")), ("n.xdsl", TWO_PARENTS_XDSL.format("aGrUM 9.0"))],
)
def test_an_unclear_order_is_not_guessed(name, text):
    with pytest.raises(InputError, match=r"line \d: the order of .* rows is unclear"):
        read(name, text)


def test_net_rows_that_their_comments_contradict_are_refused():
    text = "".join(f"node {name} {{ states = (0 1); }}\n" for name in "ABY")
    text += "potential (A) { data = (.5 .5); } potential (B) { data = (.5 .5); }\n"
    text += "potential (Y | A B) { data = (\n"
    text += "".join(f"(.5 .5) % A={a} B={b}\n" for b in (0, 1) for a in (0, 1)) + "); }"
    with pytest.raises(InputError, match=r"line 5: .* vary fastest in 'A'"):
        read("n.net", text)
    assert read("n.net", text.replace("A B)", "B A)"))["Y"].parents == ["B", "A"]


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("duplicate-row.bif", [], "line 15: .*'A=a1' was already given, on line 14"),
        ("hash-order.uai", [], "line 13: .*don't add up to 1.*transposed"),
        (BIF, ["  (a1) 0.2, 0.8;\n", ""], "line 12: .*lacks the row for 'A=a1'"),
        (BIF, ["(a1)", "(a2)"], "line 14: 'a2' is not a state of 'A'"),
        (BIF, ["(a1)", "(a1, a0)"], "line 14: .*one state for each of the 1 parents"),
        (BIF, ["0.1;", "0.1"], "line 13: "),
        (BIF, ["0.2, 0.8", "0.2, 0.7"], "line 14: .*add up to 1.*'A=a1' is '0.2 0.7'"),
        (BIF, ["0.2, 0.8", "-0.2, 1.2"], "line 14: .*probabilities"),
        (BIF, ["0.2, 0.8", "nan, 0.8"], "line 14: .*probabilities"),
        (BIF, ["0.2, 0.8", "0,2, 0,8"], "line 14: .*4 numbers, and needs 2.*with a point"),
        (BIF, ["0.2, 0.8", "0.2, x"], "line 14: 'x' in a row of 'Y' is not a number"),
        (BIF, ["(a1) 0.2, 0.8", "table 0.9 0.2 0.1 0.8"], "line 14: .*both"),
        (BIF, [BIF_ROWS, "default 1 0;\ndefault 0 1;"], "line 14: .*second default"),
        (BIF, ["[ 2 ]", "[ 3 ]"], "line 4: 'A' is said to have 3 states, but lists 2"),
        (BIF, ["a0, a1", "a0, a0"], "line 3: 'A' has the state 'a0' twice"),
        (BIF, ["discrete [ 2 ] { a0, a1 }", "continuous"], "line 4: 'A' .*'continuous'"),
        (BIF, ["variable Y", "variable A"], "line 6: 'A' was already declared, on line 3"),
        (BIF, ["( Y | A )", "( A )"], "line 12: 'A' already has a table, on line 9"),
        (BIF, ["( Y | A )", "( Y | B )"], "line 12: 'B' is not a declared variable"),
        (BIF, ["( Y | A )", "( Y | A, A )"], "line 12: .*lists 'A' twice"),
        (BIF, ["probability ( A ) {\n  table 0.5, 0.5;\n}", ""], "line 3: 'A' has no table"),
        (BIF, ["( A )", "( A | Y )", "table", "default"], r"line \d+: the graph has a cycle"),
        (BIF, ["variable Y", "/* variable Y"], "line 6: this comment is never closed"),
        (BIF, ["variable Y", "varible Y"], "line 6: BIF has .*'variable'.* not 'varible Y {'"),
        (BIF, ["0.8;\n}", "0.8;"], "line 14: the file ends inside a block"),
        (NET, ["node A", "decision A"], "line 5: 'A' is a node of the kind 'decision'"),
        (NET, ["node A", "utility A"], "line 5: 'A' .*'utility'"),
        (NET, ["node A", "continuous node A"], "line 5: 'A' .*'continuous node'"),
        (NET, ["node A", "instance A : Other (x = y; z)"], "line 5: 'A' .*'instance'"),
        (NET, ["data = ( 0.5", "model_data = ( 0.5"], "line 15: .*'A' has only expressions"),
        (NET, ["data = ( 0.5 0.5 );", ""], "line 15: .*'A' has no data"),
        (NET, ["0.5 );", "0.5 ); data = (1 0);"], "line 17: 'data' is given twice"),
        (NET, ["0.9 0.1", "9 1"], "line 22: .*add up to 1"),
        (NET, [*HUGIN, "0.9 0.1", "0 0"], "line 22: .*add up to 1"),
        (NET, ["(Y | A)", "(Y | A" + " % a comment\n" * 40], "line 20: NET has "),
        (NET, ["net\n{\n}", "*Vertices 2\n1 a\n2 b"], "line 3: NET has "),
        (NET, ["(Y | A)", "(Y A)"], "line 20: write a potential as"),
        (NET, ['"a1");\n}', '"a1");', "A=a1\n}", "\n}}"], "line 9: .*inside the block of line 5"),
        (XMLBIF, ["nature", "decision"], "line 3: 'A' .*'decision'"),
        (XMLBIF, ["0.2 0.8", "0.2"], "line 6: .*3 numbers, and needs 4"),
        (XMLBIF, ["</NETWORK>", "<PROBABILITY/></NETWORK>"], "line 7: <probability> .*not supp"),
        (XMLBIF, ["</FOR>", "</FOR><TABLE>1 0</TABLE>"], "line 5: .*a second <table>"),
        (XMLBIF, ["<?xml", "\n<?xml", "</FOR>", ""], "line 6: it can't be read as XML"),
        (XMLBIF, ['"1.0"', '"1.0" encoding="nonsense"'], "line 1: its encoding"),
        (XMLBIF, ["<BIF", "<graphml", "/BIF", "/graphml"], "line 2: .*'graphml' is not supported"),
        (XDSL, ["</nodes>", '<decision id="Q"/></nodes>'], "line 6: 'Q' .*'decision'"),
        (XDSL, ["</nodes>", '<noisyadder id="Q"/></nodes>'], "line 6: 'Q' .*'noisyadder'"),
        (XDSL, ["</smile>", "<dynamic/></smile>"], "line 6: <dynamic> .*not supported"),
        (XDSL, [">d0 d1<", ">d0 d2<"], "line 4: 'd2' is not a state of 'D'"),
        (XDSL, [">d0 d1<", ">d0<"], "line 4: .*1 resulting states, and needs 2"),
        (XBN, ['"1 1"', '"1 2"'], "line 8: INDEXES is '1 2'"),
        (XBN, [' INDEXES="1 1"', ""], "line 8: INDEXES is ''"),
        (XBN, ['"1 1"', '"0 0"'], "line 8: .*already given"),
        (XBN, ['<ARC PARENT="A" CHILD="Y"/>', ""], "line 8: the arcs .* disagree on whether 'A'"),
        (XBN, ["</STRUCTURE>", '<ARC PARENT="A" CHILD="B"/></STRUCTURE>'], "line 5: the arcs"),
        (XBN, ['<DIST TYPE="discrete"', '<DIST TYPE="ci"'], "line 6: .*'A' has the type 'ci'"),
        (UAI, ["BAYES", "MARKOV"], "line 1: a MARKOV network"),
        (UAI, ["2 0 1", "2 0 2"], "line 6: 'var_2' is not a declared variable"),
        (UAI, ["9\n", "8\n"], "line 9: .*8 numbers, and needs 9"),
        (UAI, ["0.1 0.7\n", "0.1\n"], "line 10: the file ends"),
        (UAI, ["0.1 0.7\n", "0.1 0.7\n1"], "line 11: '1' comes after the last table"),
        (UAI, ["3 3", "3 3000000000"], "line 3: too many states"),
    ],
)
def test_what_is_refused_is_named_with_its_line(name, changes, message):
    with pytest.raises(InputError, match=message):
        read(name, edited(name, *changes))


@pytest.mark.parametrize("name", ["n.dne", "n.dsc", "n.DSC.gz", "n.bff"])
def test_another_format_is_named_and_no_spelling_is_offered(name):
    with pytest.raises(InputError, match=r"\.(dne|dsc|bff).* is not supported") as error:
        read(name, "anything")
    assert "Did you mean" not in str(error.value)


def test_gzip_is_refused_when_broken_or_past_the_limit():
    whole = (FILES / "net.bif.gz").read_bytes()
    for broken in whole[:-12], b"network n {}":
        with pytest.raises(InputError, match="can't be read as gzip"):
            read("n.bif.gz", broken)

    megabyte = gzip.compress(b" " * 2**20)
    with pytest.raises(InputError, match="once decompressed, it is larger than the limit of 64 MB"):
        read("n.bif.gz", megabyte * 1000)


@pytest.mark.parametrize("use", ["<NAME>&e9;</NAME>", '<NAME x="&e9;"/>'])
def test_entities_are_not_expanded_without_bound(use):
    entities = [f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(9)]
    text = f'<!DOCTYPE BIF [<!ENTITY e0 "{"x" * 1000}">{"".join(entities)}]><BIF>{use}</BIF>'
    with pytest.raises(InputError, match="limit"):
        read("n.xml", text)


def test_entities_count_towards_the_size_of_the_file(monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 1000)
    with pytest.raises(InputError, match="too many characters once entities are expanded"):
        read("n.xml", f'<!DOCTYPE BIF [<!ENTITY e "{"x" * 100}">]><BIF>{"&e;" * 20}</BIF>')


def test_an_entity_in_another_file_is_not_read(tmp_path):
    (tmp_path / "more.txt").write_text("0.9")
    doctype = f'<!DOCTYPE BIF [<!ENTITY p SYSTEM "{tmp_path / "more.txt"}">]><BIF'
    with pytest.raises(InputError, match="line 6: the entity 'p' is not defined in this file"):
        read(XMLBIF, edited(XMLBIF, "<BIF", doctype, ">0.9", ">&p;"))


def test_a_default_row_cannot_ask_for_a_huge_table():
    names = [f"V{number}" for number in range(41)]
    text = "".join(f"variable {name} {{ type discrete [2] {{a, b}}; }}\n" for name in names)
    text += f"probability (V0 | {', '.join(names[1:])}) {{ default 0.5 0.5; }}"
    with pytest.raises(InputError, match="line 42: too many entries in the tables"):
        read("n.bif", text)


def rain(first, second):
    nodes = 'net { } node rain { states = ("yes" "no"); } node wet { states = ("yes" "no"); }'
    wet = f"potential (wet | rain) {{ data = (({first}) ({second})); }}"
    return (
        read_net(f"{nodes} potential (rain) {{ data = (1 3); }} {wet}")["wet"].table[:, 0].tolist()
    )


@pytest.mark.parametrize("rows", [("90 10", "20 80"), ("9 1", "3 12"), ("90.0 10.0", "19.9 79.6")])
def test_net_rows_as_percentages_or_counts(rows):
    assert rain(*rows) == pytest.approx([0.9, 0.2])


@pytest.mark.parametrize(
    "rows", [("90 10", "20 70"), ("0.9 0.1", "0.2 0.9"), ("0.9 0.1", "2 8"), ("1 0", "1 1")]
)
def test_a_net_row_that_is_simply_wrong(rows):
    with pytest.raises(InputError, match="add up to 1"):
        rain(*rows)


def test_genies_unnamed_intervals_are_named_by_their_ends(tmp_path):
    (tmp_path / "n.xdsl").write_text(
        '<smile version="1.0" id="n"><nodes><cpt id="age"><state id="" /><state id="" />'
        "<intervals>0 30 inf</intervals><probabilities>0.2 0.8</probabilities></cpt>"
        '<cpt id="well"><state id="yes" /><state id="no" /><parents>age</parents>'
        "<probabilities>0.9 0.1 0.7 0.3</probabilities></cpt></nodes></smile>"
    )
    world = environment('bayes-net[path="n.xdsl",target="well",state="yes",m=1]')
    means = {world.arm_name(arm): mean for arm, mean in enumerate(world.mean(np.arange(2)))}
    assert means == pytest.approx({"age=0 - 30": 0.9, "age=30 - inf": 0.7})
