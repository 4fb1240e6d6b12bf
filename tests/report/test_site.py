"""Each reader's task, in real browsers: at both widths, in both colour schemes, by keyboard."""

import contextlib
import functools
import html
import itertools
import json
import random
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

import benchkit
from benchkit.analysis.head_to_head import head_to_head
from benchkit.loading.registry import Registry
from benchkit.report.tables.comparison import comparison_document, comparison_rows
from benchkit.report.tables.texts import number
from helpers import cli, write, write_policy
from small_track import copy_coins

api = pytest.importorskip("playwright.sync_api")
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("site")]

HOSTILE = "</script><script>alert(1)</script>"
SUITE = f"""
runs = 10
metrics = ["regret", "error"]
environments = [{{ id = "bandit", family = "bernoulli", sweep = {{ arms = [3, 4] }} }}]
stopping = ["horizon[rounds=100]", "glr[threshold='russo',delta=0.2]"]
policies = [{{ id = "uniform", label = "{HOSTILE}" }}, {{ id = "ucb", c = 50, unplayed = inf }}]
"""
PROGRAMS = {"chromium": shutil.which("chromium"), "firefox": shutil.which("firefox-esr")}
# Every track's newest edition, and the earlier ones that some tests read.
NEWEST = {name.partition("@")[0]: name for name in sorted(Registry.installed().items["track"])}
EDITIONS = [*NEWEST.values(), "causal-known@1", "fixed-budget@1", "graph-regret@1"]
VIEWS = list(itertools.product((1280, 390), ("light", "dark")))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The site of a board of every built-in track and a small one, with a store beside it."""
    home = tmp_path_factory.mktemp("site")
    cli("new", ".", "--board", cwd=home)
    copy_coins(home, tmp_path_factory)
    write(home / "board.toml", f"tracks = {['coins.toml', *EDITIONS]}")

    def run(*words):
        cli(*words, "--jobs", 1, cwd=home)

    mine = write_policy(home / "mine.py", "return self.arm or len(self.counts) - 1")
    run("track", "coins.toml", "--policy", f"{mine}[label='{HOSTILE}']")
    credit = ["--author", HOSTILE, "--url", "javascript:alert(1)", "--name", "Done", "--no-store"]
    run("submit", "coins.toml", "--policy", f"{mine}[arm=1]", *credit, "--out", "submissions/done")
    run("accept", "--board", ".")
    run("suite", write(home / "small.toml", SUITE), "--interpret")
    cli("leaderboard", ".benchkit/results.sqlite", "--board", ".", "--out", "site", cwd=home)
    return home / "site"


@pytest.fixture(scope="module", params=PROGRAMS)
def browsers(request):
    """Gives the browser for a colour scheme. Firefox takes that only as a preference."""
    program = PROGRAMS[request.param]
    if program is None:
        pytest.skip(f"{request.param} is not installed")

    with api.sync_playwright() as playwright, contextlib.ExitStack() as opened:

        @functools.cache
        def launch(scheme):
            preference = {"layout.css.prefers-color-scheme.content-override": int(scheme != "dark")}
            firefox = {"channel": "moz-firefox", "firefox_user_prefs": preference}
            options = firefox if request.param == "firefox" else {}
            browser = getattr(playwright, request.param).launch(executable_path=program, **options)
            return opened.enter_context(browser)

        yield launch


@pytest.fixture
def scheme():
    return "light"


@pytest.fixture
def page(browsers, folder, scheme):
    """The front page. Any error, dialog or request for something outside fails the test."""
    page = browsers(scheme).new_page(viewport={"width": 1280, "height": 800}, color_scheme=scheme)
    events = []
    requests = []
    for event in "console", "pageerror", "dialog":
        page.on(event, lambda what: events.append(what))
    page.on("request", lambda request: requests.append(request.url))

    page.goto((folder / "index.html").as_uri())
    yield page
    page.close()
    assert events == []
    assert all(url.startswith((folder.as_uri(), "data:")) for url in requests)


def visit(page, folder, pattern):
    page.goto(next(folder.glob(f"{pattern}.html")).as_uri())


def follow(page, name):
    page.goto(page.get_by_role("link", name=name, exact=True).first.evaluate("link => link.href"))


def tracks(folder):
    return json.loads((folder / "leaderboard.json").read_text())["tracks"]


def test_a_visitor_finds_every_track_on_the_first_screen_and_reads_who_leads(page, folder):
    newest = {each["name"]: each for each in sorted(tracks(folder), key=lambda t: t["edition"])}
    for track in newest.values():
        leader, second = [row for row in track["standings"] if row["rank"]][:2]
        link = page.get_by_role("link", name=track["title"], exact=True)
        sentence = page.locator(".track", has=link).locator(".verdict").inner_text()
        assert sentence.startswith(leader["label"] + " (ours)" * leader["ours"])
        tied = any(row["tied"] and row["rank"] for row in track["standings"])
        assert ("not significantly" if tied else f"{number(1 / second['vs_leader'])}x") in sentence

    for width in 1280, 390:
        page.set_viewport_size({"width": width, "height": 800})
        for track in newest.values():
            if track["name"] != "coins":
                link = page.get_by_role("link", name=track["title"], exact=True).first
                assert link.bounding_box()["y"] < 780, track["name"]


def test_an_author_enters_from_the_site_alone(page, folder, tmp_path):
    visit(page, folder, "track-coins-*")
    assert "Install benchkit" in page.inner_text(".steps")
    write(tmp_path / "mine.py", page.text_content(".starter pre"))
    for name in "coins.toml", "coins.npz":  # as a visitor has them from the board's folder
        shutil.copy(folder.parent / name, tmp_path)
    write(tmp_path / "board.toml", 'tracks = ["coins.toml"]')
    for line in "\n".join(page.locator(".commands pre").all_text_contents()).splitlines():
        cli(*shlex.split(line)[1:], cwd=tmp_path)

    (track,) = tracks(tmp_path / "preview")
    (mine,) = [row for row in track["standings"] if row["label"] == "mine.py:Mine"]
    assert (mine["status"], mine["rank"] > 0) == ("ranked", True)
    assert (tmp_path / "my-policy" / "entry.npz").exists()


@pytest.mark.parametrize(
    "name", ["graph-identification@2", "best-set@2", "causal-identification@2"]
)
def test_the_class_on_a_tracks_page_gets_a_place_there(folder, name, tmp_path):
    text = next(folder.glob(f"track-{name.replace('@', '-')}-*.html")).read_text()
    source = re.search(r'starter"><pre.*?>(.*?)</pre>', text, re.DOTALL)[1]
    policy = f"{write(tmp_path / 'mine.py', html.unescape(source))}:Mine"
    standings = benchkit.run_track(name, policies=policy, store=None, jobs=1).standings
    assert standings.set_index("label")["status"]["mine.py:Mine"] == "provisional"


@pytest.mark.parametrize("name", [*EDITIONS[::3], "causal-known@1"])
def test_the_comparison_is_that_of_the_command(page, folder, name):
    visit(page, folder, f"track-{name.replace('@', '-')}-*")
    results = benchkit.run_track(name, store=None)
    labels = list(results.standings["label"])
    rng = random.Random(name)

    for a, b in [(labels[-1], labels[0]), *(rng.sample(labels, 2) for _ in range(2))]:
        page.select_option("#a", a)
        page.select_option("#b", b)
        shown = page.locator("#pair tbody tr").evaluate_all(
            "rows => rows.map(row => [...row.cells].slice(1).map(cell => cell.textContent))"
        )
        for cells, row in zip(shown, comparison_rows(head_to_head(results, a, b)), strict=True):
            if row["diff"] is None:
                assert cells[0].startswith("not compared: ")
                continue
            mean, low, high = (number(row[each]) for each in ("diff", "diff_low", "diff_high"))
            assert cells[:3] == [row["result"], mean, f"[{low}, {high}]"]
            assert [each.removesuffix("†") for each in cells[3:5]] == [
                number(row["mean_a"]),
                number(row["mean_b"]),
            ]
        printed = str(comparison_document(results, head_to_head(results, a, b)))
        notes = page.inner_text("#pair-notes")
        for warning in "A few runs dominate", "can miss rare bad runs":
            assert (warning in notes) == (warning in printed)


def test_an_unranked_entry_is_marked_everywhere(page, folder):
    visit(page, folder, "track-causal-known-1-*")
    page.select_option("#a", "C-Thompson")
    assert page.inner_text("#tally").startswith("C-Thompson (not ranked) against")
    page.get_by_label("C-Thompson (not ranked)", exact=True).check()
    for part in "#legend", "#means":
        assert "C-Thompson (not ranked)" in page.inner_text(part)


VIEW = """() => ['#tally', '#pair', '#legend', '#curves', '#standings', '#means', '.latex'].map(
    part => document.querySelector(part).innerHTML)"""


def test_a_copied_address_opens_on_the_same_view(page, folder):
    visit(page, folder, "track-graph-regret-1-*")
    first = page.evaluate(VIEW)
    page.select_option("#a", "UCB-N")
    page.select_option("#setting", "4")
    page.get_by_role("button", name="None").press("Enter")
    for name in "Thompson-N", "EXP3-IX":
        page.get_by_label(name, exact=True).press("Space")
    page.locator("#means").get_by_role("button", name="(2)").press("Enter")

    score = page.locator("#standings").get_by_role("button", name="score")
    names = page.locator("#standings .name")
    score.press("Enter")
    assert names.first.inner_text() == "UCB-MaxN"
    score.press("Enter")
    assert names.last.inner_text() == "UCB-MaxN"

    chosen = page.evaluate(VIEW)
    assert all(old != new for old, new in zip(first, chosen, strict=True))
    address = page.evaluate("location.href")
    visit(page, folder, "index")
    page.goto(address)
    assert page.evaluate(VIEW) == chosen


WORDS = VIEW.replace("innerHTML", "textContent.replace(/\\s/g, '')")


def settles_on(page, text):
    api.expect(page.locator("#tally")).to_contain_text(text)
    selected = [page.input_value(side) for side in ("#a", "#b")]
    assert page.inner_text("#tally").startswith(" against ".join(selected))


# In Firefox, Playwright waits for ever for a page that comes back from the history's cache.
@pytest.mark.parametrize("browsers", ["chromium"], indirect=True)
def test_back_and_forward_show_what_the_address_says(page, folder):
    visit(page, folder, "track-graph-regret-1-*")
    first = page.evaluate(WORDS)
    leaders = page.inner_text("#tally")
    page.get_by_role("link", name="Compare two").click()
    page.select_option("#a", "EXP3-IX")
    page.select_option("#setting", "3")
    page.get_by_label("UCB1", exact=True).check()
    page.locator("#standings").get_by_role("button", name="entry").click()
    chosen = page.evaluate(WORDS)

    page.go_back()
    settles_on(page, leaders)
    assert (page.evaluate("location.search"), page.evaluate(WORDS)) == ("", first)
    page.go_forward()
    settles_on(page, "EXP3-IX against")
    assert page.evaluate(WORDS) == chosen

    page.locator("#standings a").first.click()
    api.expect(page.locator("dl")).to_be_visible()
    page.go_back()
    settles_on(page, "EXP3-IX against")
    assert page.evaluate(WORDS) == chosen


@pytest.mark.parametrize("width", [360, 768])
def test_a_narrow_screen_can_show_every_column_and_cuts_no_number(page, folder, width):
    def headers():
        return page.locator("#standings th:visible").all_inner_texts()

    page.set_viewport_size({"width": width, "height": 800})
    visit(page, folder, "track-causal-unknown-*")
    every = page.locator("#standings th").all_text_contents()
    assert "told" in every
    assert "worst" not in headers()
    page.get_by_label("Show all columns").first.check()
    assert len(headers()) == len(every)

    page.goto(f"{page.url.partition('?')[0]}?standings={every.index('worst') + 1}")
    assert "worst" in headers()
    for pattern in "track-causal-unknown-*", "suite*":
        visit(page, folder, pattern)
        regions = page.locator(".scroll:not(.pinned):has(table)")
        assert regions.evaluate_all("all => all.every(e => e.scrollWidth <= e.clientWidth + 1)")


def test_a_link_opens_at_its_comparison_and_says_what_it_cannot_find(page, folder):
    address = next(folder.glob("track-graph-regret-1-*.html")).as_uri()
    page.goto(f"{address}?a=UCB-N&b=Uniform")
    api.expect(page.locator("#tally")).to_be_in_viewport()

    page.goto(f"{address}?a=Gone&b=Uniform&show=Lost")
    assert 'names "Gone"' in page.inner_text("#tally")
    assert page.locator("#pair tbody tr").count() == 0
    assert 'names "Lost"' in page.inner_text("#chart-notes")


def test_the_caption_names_the_metric_and_explains_only_the_marks_that_are_there(page, folder):
    visit(page, folder, "track-causal-known-1-*")
    assert "mean regret" in page.text_content(".latex pre")
    assert "no number" not in page.text_content(".latex pre")
    page.get_by_label("C-Thompson (not ranked)", exact=True).check()
    assert "An entry with no number" in page.text_content(".latex pre")
    assert "C-Thompson is not ranked: " in page.text_content(".latex pre")
    assert "old edition" in page.inner_text("h1")


def test_a_value_without_curves_has_its_distribution(page, folder):
    for pattern, boxes in ("track-best-set-*", 5), ("track-fixed-budget-1-*", 0):
        visit(page, folder, pattern)
        assert page.inner_text("#choose") == "Distributions"
        assert [page.locator(f"#curves {tag}").count() for tag in ("circle", "rect")] == [5, boxes]


def test_the_front_page_sets_each_real_track_beside_its_synthetic_one(page, folder):
    ranks = {
        track["name"]: {row["label"]: row["rank"] for row in track["standings"]}
        for track in sorted(tracks(folder), key=lambda each: each["edition"])
    }
    said = page.locator("#mirrors svg").evaluate_all("all => all.map(each => each.ariaLabel)")
    synthetic, real = (ranks[name]["UCB"] for name in ("fixed-budget", "captions"))
    assert len(said) == 3
    assert f"UCB ranks {synthetic} on the synthetic track and {real} on" in said[0]


def test_the_axes_fit_the_chosen_curves_and_the_table_has_the_chosen_entries(page, folder):
    def top_tick():
        return float(page.locator("#curves text[text-anchor=end]").last.text_content())

    visit(page, folder, "track-graph-regret-1-*")
    page.get_by_role("button", name="All").click()
    assert "mean regret, on a log scale" in page.text_content("#curves")
    crowded = top_tick()
    assert page.locator("#curves text[text-anchor=end]").count() >= 3
    page.get_by_role("button", name="None").click()
    assert page.inner_text("#legend") == "Choose some entries."
    for name in "UCB-MaxN", "Thompson-N":
        page.get_by_label(name, exact=True).check()
    assert top_tick() < crowded / 3

    table = page.text_content(".latex pre")
    assert ("UCB-MaxN" in table, "Thompson-N" in table, "EXP3" in table) == (True, True, False)
    assert "edition 1 (graph-regret@1)" in page.text_content(".citation pre")
    if shutil.which("pdflatex"):
        preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
        write(Path("paper.tex"), f"{preamble}\n{table}\n\\end{{document}}")
        subprocess.run(["pdflatex", "-halt-on-error", "paper"], check=True, capture_output=True)


def test_a_reviewer_reads_that_tracks_parameters_and_the_right_paper(page, folder):
    expected = {
        ("fixed-budget-1", "T3C"): "Shang",
        ("fixed-budget-1", "Track-and-Stop"): "Garivier",
        ("fixed-budget-1", "kl-UCB"): r"Parameters\s+c = 1\b",
        ("causal-known-1", "kl-UCB"): r"Parameters\s+c = 0\.",
        ("causal-known-1", "UCB on POMIS"): "Lee and Bareinboim",
        ("causal-known-1", "Uniform"): "None is given",
        ("causal-known-1", "Parent Thompson (ours)"): "it is ours",
        ("coins", "Done"): r"Author\s+</script>.*Verified on",
    }
    for (track, name), pattern in expected.items():
        visit(page, folder, f"track-{track}-*")
        follow(page, name)
        assert page.inner_text("h1") == name
        assert re.search(pattern, page.inner_text("dl"), re.DOTALL)
    assert page.locator("a[href^=javascript]").count() == 0


def test_a_suites_page_has_its_report(page):
    follow(page, "The suite small")
    assert page.locator("table").count() == 4 * 2
    assert HOSTILE in page.locator("table").first.inner_text()


# Nothing leaves the screen or its own box, but for what is in a region that scrolls.
CUT_OFF = """() => [...document.querySelectorAll('main *')].filter(element => {
    const box = element.getBoundingClientRect();
    if (!box.width || element.parentElement.closest('.pinned, .scroll:has(img)')) return false;
    const spills = element.matches('td, pre, .scroll:has(#standings)')
        && element.scrollWidth > element.clientWidth + 1;
    const scrolls = element.parentElement.closest('.scroll:not(:has(#standings))');
    return spills || (!scrolls && (box.left < 0 || box.right > innerWidth));
}).map(element => element.outerHTML.slice(0, 80))"""
HIDDEN_FOCUS = """() => {
    const controls = [...document.querySelectorAll('a, button, select, input, summary')];
    return [...controls, ...controls.toReversed()].filter(control => {
        control.focus();
        if (document.activeElement !== control) return false;
        const box = control.getClientRects()[0];
        const x = box.left + Math.min(3, box.width / 2);
        const y = (Math.max(box.top, 0) + Math.min(box.bottom, innerHeight)) / 2;
        return !control.contains(document.elementFromPoint(x, y));
    }).map(control => control.outerHTML.slice(0, 80));
}"""
LIGHTNESS = r"""() => ['color', 'backgroundColor'].map(
    part => +getComputedStyle(document.body)[part].match(/\d+/)[0])"""


@pytest.mark.parametrize(("width", "scheme"), VIEWS)
def test_nothing_is_cut_off_and_focus_is_never_hidden(page, folder, width, scheme):
    page.set_viewport_size({"width": width, "height": 800})
    patterns = ("index", "track-causal-known-*", "track-classic*", "track-coins*", "suite*")
    for pattern in (*patterns, "policy-done*", "policy-parent-thompson*"):
        visit(page, folder, pattern)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, pattern
        assert page.evaluate(CUT_OFF) == [], pattern
        assert page.evaluate(HIDDEN_FOCUS) == [], pattern

        ink, paper = page.evaluate(LIGHTNESS)
        assert (ink - paper if scheme == "dark" else paper - ink) > 180


def test_every_link_leads_somewhere(folder):
    for path in folder.glob("*.html"):
        text = path.read_text()
        for file, anchor in re.findall(
            r'<(?:a|img|link|script) [^>]*(?:href|src)="([^"#:]*)(?:#(.*?))?"', text
        ):
            assert Path(folder, file).is_file() if file else f'id="{anchor}"' in text
