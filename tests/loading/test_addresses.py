"""Data by address, from a server on loopback."""

import contextlib
import hashlib
import http.server
import threading
from pathlib import Path

import numpy as np
import pytest

import benchkit
from benchkit import InputError, limits
from benchkit.loading import data
from benchkit.loading.addresses import Address
from benchkit.loading.notation import toml_value
from helpers import component, install, run, start, write

VOTES = b"arm,reward\r\na,1\r\na,0\r\nb,0\r\nb,0\r\nb,1\r\n"
DIGEST = hashlib.sha256(VOTES).hexdigest()


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        kind = self.path.split("/")[1]
        body = {"other": VOTES + b"c,1", "cut": VOTES[:9], "endless": VOTES * 999}.get(kind, VOTES)
        self.send_response(404 if kind == "gone" else 200)
        if kind != "endless":
            self.send_header("Content-Length", max(len(VOTES), len(body)))
        self.end_headers()
        with contextlib.suppress(OSError):
            self.wfile.write(body)

    def log_message(self, *words):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    monkeypatch.setenv("BENCHKIT_DATA", str(tmp_path / "cache"))
    monkeypatch.setattr(data, "_scratch_folders", [tmp_path / "copies"])
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as serving:
        serving.asked = []
        threading.Thread(target=serving.serve_forever, args=(0.01,), daemon=True).start()
        yield serving
        serving.shutdown()


def address(server, kind="good"):
    return {"url": f"http://127.0.0.1:{server.server_port}/{kind}/votes.csv", "sha256": DIGEST}


def votes(path):
    return {"id": "ratings", "path": path, "arm": "arm", "reward": "reward"}


def cached():
    return [path for path in Path("cache").rglob("*") if path.is_file()]


def test_a_file_is_downloaded_once_and_its_digest_alone_identifies_it(server, capsys, command):
    Path("local.csv").write_bytes(VOTES)
    first = run(votes(address(server)), ["ucb"], store="s.sqlite", interpret=True)
    assert "Downloading votes.csv" in capsys.readouterr().err
    assert first.runs["value"].tolist() == run(votes("local.csv"), ["ucb"]).runs["value"].tolist()

    again = run(votes(address(server, "mirror")), ["ucb"], store="s.sqlite", interpret=True)
    assert (again.reused, server.asked) == (5, ["/good/votes.csv"])
    command("verify", "s.sqlite", "--jobs", 1)


@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        ("other", "whose sha256 is"),
        ("cut", "before the file's end"),
        ("gone", "status 404"),
        ("endless", "larger than the limit"),
        ("closed", "could not be reached"),
    ],
)
def test_a_failed_download_says_where_to_put_the_file(server, monkeypatch, kind, cause):
    monkeypatch.setattr(limits, "FILE_BYTES", 2**14)
    if kind == "closed":
        server.shutdown()
        server.server_close()
    with pytest.raises(InputError, match=f"{cause}.*save it as .*cache.votes.csv"):
        run(votes(address(server, kind)), ["ucb"])
    assert cached() == []

    Path("cache/votes.csv").write_bytes(VOTES)
    assert Address.of(address(server, kind)).fetch() == VOTES


def test_a_users_file_of_the_same_name_is_kept(server):
    mine = write(Path("cache/votes.csv"), "mine")
    with pytest.raises(InputError, match=f"is another file.*{DIGEST}.votes.csv"):
        Address.of(address(server, "gone")).fetch()
    assert (Address.of(address(server)).fetch(), mine.read_text()) == (VOTES, "mine")


def test_a_packages_copy_comes_first_unless_it_differs(server, tmp_path, monkeypatch):
    install(tmp_path / "site", "owner", [])
    monkeypatch.syspath_prepend(tmp_path / "site")
    table = address(server) | {"package": "owner", "file": "votes.csv"}
    Path("site/votes.csv").write_bytes(VOTES)
    assert (Address.of(table).fetch(), server.asked) == (VOTES, [])
    Path("site/votes.csv").write_bytes(b"newer")
    assert (Address.of(table).fetch(), len(server.asked)) == (VOTES, 1)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"url": "https://example.invalid/a.csv"}, "give the file's `sha256`"),
        ({"sha256": DIGEST}, "needs a `url`"),
        ({"sha256": DIGEST, "url": "file:///etc/hosts"}, "not the http or https address"),
        ({"sha256": DIGEST, "uri": "x"}, "Did you mean 'url'"),
    ],
)
def test_a_faulty_address(table, cause):
    with pytest.raises(InputError, match=f"path: .*{cause}"):
        component("environment", votes(table))


@pytest.mark.slow
def test_two_commands_with_workers_ask_for_one_file_at_once(server):
    text = f'ratings[path=[{toml_value(address(server))}],arm="arm",reward="reward"]'
    words = ["run", "--env", text, "--policy", "ucb", "--runs", "4", "--interpret", "--no-store"]
    started = [start([*words, "--jobs", jobs, "--stop", "horizon[rounds=50]"]) for jobs in "12"]
    first, second = (each.communicate()[0] for each in started)
    assert (first, [each.returncode for each in started]) == (second, [0, 0])
    assert [path.read_bytes() for path in cached()] == [VOTES]


def test_standings_and_the_site_need_no_data(monkeypatch, command):
    monkeypatch.setattr(Address, "fetch", lambda self: pytest.fail(f"{self.name} was asked for"))
    assert len(benchkit.run_track("captions", store=None).standings) > 2
    command("new", "board", "--board")
    write(Path("board/board.toml"), 'tracks = ["captions"]')
    command("leaderboard", "--board", "board", "--out", "site")
    assert "CC BY 4.0" in next(Path("site").glob("track-*")).read_text()


def test_a_missing_digest_is_told_if_a_package_has_the_file():
    address = {"package": "numpy", "file": "numpy/version.py"}
    digest = hashlib.sha256(Path(np.version.__file__).read_bytes()).hexdigest()
    with pytest.raises(benchkit.InputError, match=f"That of the installed file is {digest}"):
        Address.of(address)
    with pytest.raises(benchkit.InputError, match=r"hexadecimal digits\.$"):
        Address.of(address | {"file": "numpy/absent.py"})
