"""The options of `plot`, and what makes a figure fit for a paper."""

import contextlib
import re
import sqlite3
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.image import imread
from matplotlib.texmanager import TexManager
from matplotlib.text import Text

import benchkit
from benchkit.errors import InputError
from benchkit.report.figures.colours import colours_of
from benchkit.report.figures.diagrams import draw_graph
from benchkit.store.records import Entry
from helpers import COINS, run, run_suite
from made_up import entry, noisy, results, setting

STORE = ("--store", "s.sqlite")
NINE = [f"Policy number {n}" for n in range(9)]


def made(labels=("a", "b"), sizes=(3, 6), rounds=(25, 50, 75, 100), scales=None, **fields):
    def line(label, mean):
        values = noisy(mean, 5)
        curves = [(rounds, value * np.array(rounds) / rounds[-1]) for value in values]
        return entry(label, values, curves)

    settings = [
        setting(
            *(line(label, 10 * size * n) for n, label in enumerate(labels, 1)),
            name=f"world, rule: m={size}",
            title=f"8 variables, {size} set",
            swept={"m": size},
            scales=scales or {},
        )
        for size in sizes
    ]
    return results(*settings, **fields)


def legend(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def titles(figure):
    return [axes.get_title() for axes in figure.axes]


@pytest.mark.slow
def test_the_file_has_the_size_asked_for_whatever_the_style(command):
    made(store="s.sqlite")
    with matplotlib.rc_context({"savefig.bbox": "tight"}):
        for name in "p.png", "p.pdf", "p.svg":
            done = command("plot", "--out", name, "--size", "3.25x2", *STORE)

    assert imread("p.png").shape[:2] == (600, 975)
    assert re.search(rb"MediaBox \[ 0 0 234 144 \]", Path("p.pdf").read_bytes())
    assert 'width="234pt" height="144pt"' in Path("p.svg").read_text()
    assert "5 runs; means with 95% intervals" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("labels", "size"),
    [
        (NINE, "3.25x2"),
        (["a very long name " * 6, "b"], "3.25x2"),
        ([f"{n:030}" for n in range(40)], None),
    ],
)
def test_nothing_is_cut_off_or_too_small(labels, size):
    figure = made(labels).plot(size=size, ylabel="normalized-stopping-time")
    figure.draw_without_rendering()

    box = figure.legends[0].get_window_extent()
    headings = [text for axes in figure.axes for text in (axes.title, axes.yaxis.label)]
    for each in box, *(text.get_window_extent() for text in headings if text.get_text()):
        assert figure.bbox.contains(each.x0, each.y0)
        assert figure.bbox.contains(each.x1, each.y1)
    assert not any(box.overlaps(axes.get_tightbbox()) for axes in figure.axes)
    assert min(text.get_fontsize() for text in figure.findobj(Text) if text.get_text()) >= 7
    assert ["".join(text.split()) for text in legend(figure)] == [
        "".join(x.split()) for x in labels
    ]


def test_a_tilde_in_the_files_name_is_the_home_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    made(sizes=(3,)).plot("~/p.svg")
    assert Path("home/p.svg").exists()


def test_a_size_without_room_for_the_data_is_refused():
    with pytest.raises(InputError, match="too small for 2 panels and a legend of 9 lines"):
        made(NINE).plot(size=(2, 1.2))


@pytest.mark.parametrize("kind", ["curves", "sweep", "box"])
def test_no_two_lines_look_the_same_without_colour(kind):
    handles = (
        made([str(n) for n in range(25)], sizes=(3, 6)).plot(kind=kind).legends[0].legend_handles
    )
    looks = {
        each.get_hatch() if kind == "box" else (each.get_marker(), each.get_linestyle())
        for each in handles
    }
    assert len(looks) == 25


def test_a_rate_is_drawn_as_its_mean_with_an_interval():
    entries = entry("a", np.arange(100) < 30), entry("b", np.arange(100) < 20)
    figure = results(setting(*entries), measure={"binary": True}).plot()

    first, second = figure.axes[0].containers
    assert [each.lines[0].get_ydata()[0] for each in (first, second)] == [0.3, 0.2]
    (interval,) = first.lines[2][0].get_segments()
    assert interval[:, 1] == pytest.approx([0.2124, 0.3998], abs=1e-4)  # Clopper and Pearson's
    assert "means with 95% intervals" in figure.get_suptitle()


@pytest.mark.parametrize("taken", ["#88CCEE", "#44AA99", "#0072B2", "#D55E00", "#CC6677"])
def test_no_colour_is_used_twice(taken):
    def declared(name, colour=None):
        return Entry(name=name, policy=name, label=name, colour=colour)

    for policy in "abcdefgh":
        entries = [declared(policy), declared("first", taken), declared("second", taken)]
        colours = colours_of({each.name: each for each in entries})
        assert colours.pop("first") == taken
        assert len({taken, *colours.values()}) == 3


def test_the_setting_that_lacks_curves_is_named():
    with_curves = setting(entry("a", [1, 2], [([1], [1]), ([1], [2])]))
    without = setting(entry("a", [1, 2]), name="second")
    with pytest.raises(InputError, match="no curves for a in the setting 'second'"):
        results(with_curves, without).plot(kind="curves")


def test_options_choose_what_is_shown_and_replace_the_suites_table():
    table = {"only": ["b"], "settings": "m=6", "title": "Mine", "yscale": "log", "size": [4, 3]}
    own = made(plot=table)

    figure = own.plot()
    assert (legend(figure), titles(figure)) == (["b"], ["8 variables, 6 set"])
    assert (figure.get_suptitle(), figure.axes[0].get_yscale()) == ("Mine", "log")
    assert figure.get_size_inches().tolist() == [4, 3]

    figure = own.plot(
        only=["b", "A"], settings=[1, 2], x="m", title="", yscale="linear", xscale="log"
    )
    assert (legend(figure), titles(figure), figure.get_suptitle()) == (
        ["b", "a"],
        [""],
        "",
    )
    assert (figure.axes[0].get_xscale(), figure.axes[0].get_yscale()) == ("log", "linear")
    assert figure.axes[0].lines[0].get_ydata() == pytest.approx(own.summary["mean"][1::2].tolist())


def test_a_metric_can_be_named_without_its_parameters():
    figure = made(measure={"name": 'loss[spacing="log"]'}).plot(metric="loss")
    assert figure.axes[0].get_ylabel() == "loss"


def test_a_declared_scale_places_any_parameter():
    axes = made(sizes=(0.1, 0.01), scales={"m": "log-inverse"}).plot().axes[0]
    assert axes.get_xlabel() == "ln(1/m)"
    assert list(axes.lines[0].get_xdata()) == pytest.approx(np.log([10, 100]))


def test_delta_keeps_its_axis_in_a_store_from_before_scales_were_declared():
    deltas = [
        setting(entry("a", noisy(1)), name=f"delta={delta}", swept={"delta": delta})
        for delta in (0.1, 0.01)
    ]
    made = results(*deltas, store="s.sqlite")
    assert benchkit.load(store="s.sqlite").plot().axes[0].get_xlabel() == "delta"

    # Format 1 had no scales, and always drew delta so.
    without_scales = made.outline.model_dump_json(exclude={"settings": {"__all__": {"scales"}}})
    with contextlib.closing(sqlite3.connect("s.sqlite", isolation_level=None)) as connection:
        connection.execute("UPDATE suites SET record = ?", [without_scales])
        connection.executescript("DROP TABLE entries; PRAGMA user_version = 1")
    axes = benchkit.load(store="s.sqlite").plot().axes[0]
    assert axes.get_xlabel() == "ln(1/delta)"
    assert list(axes.lines[0].get_xdata()) == pytest.approx(np.log([10, 100]))


def test_checkpoints_spaced_for_a_log_axis_get_one():
    assert made(rounds=(1, 10, 100, 1000)).plot().axes[0].get_xscale() == "log"
    assert made().plot().axes[0].get_xscale() == "linear"


@pytest.mark.parametrize("label", [{}, {"label": "Mine"}])
def test_a_policys_parameter_can_run_along_the_axis(label):
    swept = {"id": "ucb", "sweep": {"c": [0.5, 1, 2]}, "colour": "#123456", **label}
    played = run(COINS, [swept, "uniform"])
    figure = played.plot(x="c")

    ucb, uniform = figure.axes[0].lines
    assert legend(figure) == [label.get("label", "ucb"), "uniform"]
    assert to_hex(ucb.get_color()) == "#123456"
    assert list(ucb.get_xdata()) == [0.5, 1, 2]
    assert list(ucb.get_ydata()) == played.summary["mean"][:3].tolist()
    assert list(uniform.get_ydata()) == [played.summary["mean"][3]] * 3


def test_the_users_style_is_honoured():
    cycle = matplotlib.cycler(color=["#111111", "#222222"])
    style = {
        "font.size": 13,
        "font.family": "serif",
        "lines.linewidth": 3,
        "axes.prop_cycle": cycle,
    }
    with matplotlib.rc_context(style):
        before = dict(matplotlib.rcParams)
        axes = made().plot(size="7x4").axes[0]
        assert dict(matplotlib.rcParams) == before

    assert (axes.xaxis.label.get_fontsize(), axes.title.get_fontfamily()) == (13, ["serif"])
    assert [(line.get_color(), line.get_linewidth()) for line in axes.lines] == [
        ("#111111", 3),
        ("#222222", 3),
    ]


def test_labels_stay_text_when_the_style_sets_them_with_latex(monkeypatch):
    """LaTeX is not run, which takes seconds: this looks at what it would be given."""
    given = set()

    def measure(cls, tex, *_, **__):
        given.add(tex)
        return 4.0 * len(tex), 8.0, 2.0

    monkeypatch.setattr(TexManager, "get_text_width_height_descent", classmethod(measure))
    text = "a_%&"
    settings = [
        setting(entry(f"entry {text}", noisy(1)), name=value, title=text, swept={text: value})
        for value in (f"1{text}", f"2{text}")
    ]
    with matplotlib.rc_context({"text.usetex": True}):
        made = results(*settings, title=f"suite {text}", measure={"name": f"metric {text}"})
        made.plot(x=text).get_tightbbox()

    escaped = r"a\_\%\&"
    assert {start + escaped for start in ("", "1", "entry ", "suite ", "metric ")} <= given
    assert not [tex for tex in given if re.search(r"(?<!\\)[_%&]", tex)]


def test_a_graph_may_have_any_weights():
    draw_graph(Path("g.svg"), "signed", ["a", "b", "c"], [(0, 1, -2.0), (1, 2, 4.0)])
    assert "opacity: 0.625" in Path("g.svg").read_text()


def test_a_missing_glyph_gives_one_warning(command):
    own = made(["日本", "ε-greedy"], store="s.sqlite")
    (line,) = command("plot", "--out", "p.svg", *STORE).stderr.splitlines()
    assert "no glyph for 日 (U+65E5), 本 (U+672C)," in line
    with pytest.warns(UserWarning, match="no glyph"):
        own.plot()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--size", "3.25"], "such as 3.25x2"),
        (["--size", "nanx2"], "from 1 to 50 inches"),
        (["--size", "800x600"], "from 1 to 50 inches"),
        (["--only", "c"], "no policy 'c'"),
        (["--x", "n"], "unknown swept parameter 'n'"),
        (["--yscale", "lg"], "Did you mean 'log'"),
        (["--columns", "0"], "greater than or equal to 1"),
    ],
)
def test_bad_options_are_refused(command, words, cause):
    made(store="s.sqlite")
    assert cause in command("plot", "--out", "p.png", *words, *STORE, status=2).stderr
    assert not Path("p.png").exists()


def test_a_bad_plot_table_is_refused_before_anything_runs():
    suite = {
        "environments": COINS,
        "policies": "ucb",
        "stopping": "horizon",
        "plot": {"sise": "3x2"},
    }
    with pytest.raises(InputError, match="Did you mean 'size'"):
        run_suite(suite, store="s.sqlite")
    assert not Path("s.sqlite").exists()


def test_an_empty_title_leaves_none():
    figure = results(setting(entry("a", noisy(1))), title="Worlds").plot(title="")
    assert (figure.get_suptitle(), figure.axes[0].get_title()) == ("", "")
