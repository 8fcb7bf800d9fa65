"""`lexray submit` up to the cluster's door. test_cluster.py goes through it."""

import contextlib
import io
import json
import shlex
import shutil
import subprocess
import sys
import threading
import tomllib
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobs import submit_bundle, submit_paths
from jobs.cluster.proof import Proof
from jobs.submit_entry import entrypoint, result_tag, started_line
from jobs.submit_paths import prepare
from jobs.submit_watch import Log

ROOT = Path(__file__).parents[2]
TOKEN = "fictional-token-0123456789"
LABEL = ("label", "s3://cases/in", "--out", "s3://cases/out")


class Door(BaseHTTPRequestHandler):
    """Answers as a dashboard does, for the faults that a real one cannot be made to show."""

    def answer(self):
        server = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        server.heard.append((self.command, self.path, self.headers.get("Authorization"), body))
        status, reply = 200, server.info
        if self.path == "/api/version":
            reply = {"ray_version": server.ray}
        elif self.path.endswith("cluster_metadata"):
            reply = {"data": {"pythonVersion": server.python}}
        elif self.path.endswith("/logs"):
            reply = {"logs": ""}
            status = server.log_statuses.pop() if server.log_statuses else 200
        if (token := self.headers.get("Authorization")) != f"Bearer {TOKEN}":
            status = 403 if token else 401
        self.send_response(server.status or status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(server.page or json.dumps(reply).encode())

    do_GET = do_POST = do_PUT = answer

    def log_message(self, *_):
        pass


@pytest.fixture
def door(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("RAY_AUTH_TOKEN", TOKEN)
    monkeypatch.delenv("RAY_AUTH_TOKEN_PATH", raising=False)
    monkeypatch.setattr("jobs.submit.make_bundle", lambda _: b"")
    with HTTPServer(("127.0.0.1", 0), Door) as server:
        server.heard, server.status, server.page, server.log_statuses = [], None, None, []
        server.ray, server.python, server.info = "2.61.0", "3.12.3", {"status": "SUCCEEDED"}
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def submit(lexray, door):
    return lambda *words: lexray("submit", "--address", door.url, "--", *(words or LABEL))


def assert_refused(done, cause):
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
    assert len(done.stderr.splitlines()) <= 2
    assert TOKEN not in done.stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["label", "s3://b/in", "--wrokers", "2"], "--wrokers"),
        (["label", "missing.pdf"], "missing.pdf does not exist"),
        (["submit", "--address", "x"], "cannot submit another"),
        ([*LABEL, "--s3-endpoint=http://me:secret@127.0.0.1:9"], "password"),
        ([*LABEL, "--id-column", TOKEN], "holds the cluster's token"),
        (["label", *[f"s3://cases/{n:099}" for n in range(1200)]], "too long"),
        (["label", "s3://cases/\udcff"], "not UTF-8"),
    ],
)
def test_a_bad_command_never_leaves(submit, door, words, cause):
    assert_refused(submit(*words), cause)
    assert door.heard == []


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"ray": "2.40.0"}, "runs Ray 2.40.0"),
        ({"python": "3.9.18"}, "runs Python 3.9"),
        ({"status": 302}, "redirects"),
        ({"status": 404}, "not Ray's Jobs API"),
        ({"status": 200, "page": b"<html>"}, "not Ray's Jobs API"),
        ({"status": 502}, "HTTP 502"),
    ],
)
def test_the_wrong_server_gets_no_job(submit, door, fault, cause):
    vars(door).update(fault)
    assert_refused(submit(), cause)
    assert {method for method, *_ in door.heard} == {"GET"}
    if "status" in fault:
        assert set(door.heard) == {("GET", "/api/version", None, b"")}


def test_an_address_that_leads_nowhere(lexray, submit, door):
    for address in ("ray://127.0.0.1:10001", "auto", f"http://me:{TOKEN}@127.0.0.1:9"):
        assert_refused(lexray("submit", "--address", address, "--list"), "--address must")
    door.shutdown()
    door.server_close()
    assert_refused(submit(), "cannot be reached (Connection refused)")


def test_where_the_token_comes_from(submit, monkeypatch, tmp_path):
    monkeypatch.setenv("RAY_AUTH_TOKEN", f"{TOKEN}\nmore")
    assert_refused(submit(), "holds more than a token")
    monkeypatch.delenv("RAY_AUTH_TOKEN")
    assert_refused(submit(), "wants a token")
    (tmp_path / ".ray").mkdir()
    (tmp_path / ".ray/auth_token").write_text(f"{TOKEN}\r\n")
    assert submit().returncode == 0
    monkeypatch.setenv("RAY_AUTH_TOKEN_PATH", "token")
    assert_refused(submit(), "Correct RAY_AUTH_TOKEN_PATH")
    (tmp_path / "token").write_text("another")
    assert_refused(submit(), "refused the token in token")


def test_no_secret_is_sent_and_no_proxy_used(submit, door, monkeypatch):
    for name in ("AWS_SECRET_ACCESS_KEY", "LEXRAY_API_KEY"):
        monkeypatch.setenv(name, "fictional-secret-0123456789")
    monkeypatch.setenv("http_proxy", door.url)
    monkeypatch.setenv("no_proxy", "")
    done = submit("roles", "prompt", "s3://b/uk", "--llm", "m", "--server", "http://127.0.0.1:9")
    assert done.returncode == 0
    assert "LEXRAY_API_KEY is not sent" in done.stderr
    # A request through a proxy would name the whole URL.
    assert all(path.startswith("/api/") for _, path, *_ in door.heard)
    assert b"fictional" not in b"".join(body for *_, body in door.heard)


@pytest.mark.parametrize(
    ("info", "status", "said"),
    [
        ({"status": "FAILED", "driver_exit_code": 3}, 3, ""),
        ({"status": "FAILED", "driver_exit_code": -9}, 137, "signal 9"),
        ({"status": "FAILED", "message": "Traceback\nNo space left"}, 1, ": No space left"),
        ({"status": "STOPPED"}, 130, "was stopped"),
    ],
)
def test_how_a_job_ended(submit, door, info, status, said):
    door.info = info
    done = submit()
    assert done.returncode == status
    assert said in done.stderr


def test_a_broken_connection_leaves_the_job_running(submit, door, impatient):
    door.log_statuses = [503] * 5
    assert submit().returncode == 0
    door.log_statuses = [503] * 100
    done = submit()
    assert done.returncode == 1
    assert f"--address {door.url} --follow lexray-" in done.stderr
    assert not any(path.endswith("/stop") for _, path, *_ in door.heard)


def test_the_bundle_holds_what_a_wheel_would(tmp_path, monkeypatch):
    data = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    assert set(submit_bundle.DATA) == {
        f"{package.replace('.', '/')}/{pattern}"
        for package, patterns in data["package-data"].items()
        for pattern in patterns
        if package != "*"
    }, "a job needs its data too: list it in jobs/submit_bundle.py"
    assert [f"{name}*" for name in submit_bundle.PACKAGES] == data["packages"]["find"]["include"]
    wanted = ["jobs/cli.py", "marro/bundled/model.json"]
    for name in [*wanted, "cases.csv", "other/a.py", "marro/notes.txt", "marro/bundled/.env"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    (tmp_path / ".gitignore").write_text("*")
    monkeypatch.setattr(submit_bundle, "_ROOT", tmp_path)
    bundle = submit_bundle.make_bundle({})
    assert zipfile.ZipFile(io.BytesIO(bundle)).namelist() == wanted
    (tmp_path / wanted[0]).write_text(wanted[0])
    assert submit_bundle.make_bundle({}) == bundle


def test_settings_and_models_travel_and_documents_do_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "lepec/starter/model", "m")
    for name in ("m/private.txt", "pool.csv", "cv"):
        Path(name).write_text("x")
    job = prepare(shlex.split("roles cv cv --start-from m --conf=pool.csv --encoder a/b --out=o"))
    assert job.words == [
        *("roles", "cv", f"{tmp_path}/cv", "--start-from", "given/start_from/m"),
        *("--conf=given/config/pool.csv", "--encoder", "a/b", f"--out={tmp_path}/o"),
    ]
    assert sorted(Path(name).name for name in job.files) == [
        *("model.json", "pool.csv", "weights.safetensors")
    ]
    assert [proof.holds() for proof in job.proofs] == [True, True]
    job.remove_markers()
    assert not list(tmp_path.glob(".*"))

    for command in (
        "issues evaluate s3://b/pairs.csv --model starter --llm m --server http://127.0.0.1:9",
        "claims mine /only/on/the/cluster --seeds s3://b/seeds.csv --out s3://b/out",
    ):
        job = prepare(command.split())
        assert (job.words, job.files, job.proofs) == (command.split(), {}, [])
    monkeypatch.setattr(submit_paths, "MOST_SENT", 10)
    job = prepare(["label", "s3://b/a.pdf", "--model", "m"])
    assert (job.words[-1], job.files, len(job.proofs)) == (f"{tmp_path}/m", {}, 1)


def test_a_file_in_the_output_folder_stays_in_its_place(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("review").mkdir()
    Path("review/seeds.csv").write_text("x")
    job = prepare("claims review --out review --seeds review/seeds.csv".split())
    assert (job.words[-1], job.files) == (f"{tmp_path}/review/seeds.csv", {})
    # The folder may be all that is mounted, so the marker is not beside it.
    assert {Path(proof.file).parent for proof in job.proofs} == {tmp_path / "review"}


def test_a_file_of_the_same_name_is_no_proof(tmp_path):
    (tmp_path / "a").write_text("12345")
    assert [Proof("", f"{tmp_path}/a", size).holds() for size in (5, 6)] == [True, False]
    assert Proof("", f"{tmp_path}/b", 0, or_folder=str(tmp_path)).holds()


@settings(max_examples=25)
@given(st.lists(st.text(" '\"\\$()`;*~\n{}é-a"), max_size=6))
def test_the_shell_leaves_arguments_as_text(words):
    line = entrypoint("job", [], words).replace("exec python -m", r"printf '%s\0'", 1)
    seen = subprocess.check_output(line, shell=True).decode().split("\0")
    assert seen[3:-1] == words


@given(st.lists(st.text()), st.lists(st.integers(0, 400)))
def test_results_come_out_whole_however_the_log_is_cut(results, cuts):
    job = "lexray-1"
    lines = [f"half a note{result_tag(job)}{json.dumps(text)}\n" for text in results]
    text = f"Ray's own line\n{started_line(job)}\n{''.join(lines)}no line end"
    log, out, err = Log(job), io.TextIOWrapper(io.BytesIO()), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        for cut in sorted(cuts):
            log.take(text[:cut], False)
        log.take(text, True)
    assert out.buffer.getvalue().decode() == "".join(results)
    assert err.getvalue() == "half a note\n" * len(results) + "no line end\n"


def test_the_client_imports_neither_ray_nor_torch():
    script = "import sys, jobs.submit; assert not {'ray', 'torch'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
