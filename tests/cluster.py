"""A Ray cluster of several nodes on this machine, in a network namespace with only loopback.

    with Cluster(workers=2) as cluster:
        cases = cluster.upload(folder, "cases")
        done = cluster.submit("label", cases, "--out", f"{cluster.bucket}/out").wait()

Each node has its own address, processes, home and temporary folder, so what one writes there no
other can read. They share the S3 server, and the rest of the disk as they would share NFS.
Nothing outside can connect: use `run` for a command, and the other methods for S3 and Ray.
"""

import contextlib
import json
import os
import secrets
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.request
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

ROOT = Path(__file__).parent.parent
ADDRESS = "http://127.0.0.1:8265"
PACKAGES = ("jobs", "lexray", "marro", "lepec", "normative")
_GCS = "127.0.0.1:6379"
_BUCKET = "cluster"
_STORE_BYTES = 150 * 2**20
_OWN_PROCESSES = ["--pid", "--fork", "--kill-child", "--mount-proc"]
_NAMESPACE = ["unshare", *(["--map-root-user"] if os.getuid() else []), "--net", *_OWN_PROCESSES]
_SETTINGS = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
    "RAY_AUTH_MODE": "token",
    "RAY_worker_niceness": "0",
    # A lost node is noticed in seconds.
    "RAY_health_check_initial_delay_ms": "0",
    "RAY_health_check_period_ms": "500",
    "RAY_health_check_failure_threshold": "4",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_DEFAULT_REGION": "us-east-1",
    # So that a worker finds the server only if --s3-endpoint reaches it.
    "AWS_ENDPOINT_URL": "http://127.0.0.1:9",
    "AWS_ACCESS_KEY_ID": "fictional",
    "AWS_SECRET_ACCESS_KEY": "fictional",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
}
# As in Ray's own `cluster_utils`. `ray start` joins no cluster while Ray is kept on loopback.
_WORKER = """
import json, signal, sys
from ray._private.node import Node
from ray._private.parameter import RayParams
node = Node(RayParams(**json.loads(sys.argv[1])), head=False)
signal.pause()
"""


def why_unavailable():
    try:
        check = "ip link set lo up && unshare --mount mount --bind /tmp /tmp"
        tried = subprocess.run([*_NAMESPACE, "sh", "-c", check], capture_output=True, text=True)
    except FileNotFoundError:
        return "there is no `unshare` to make a network namespace with"
    return f"no network namespace: {tried.stderr.strip()}" if tried.returncode else None


def wait_for(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.1)
    return found


class Cluster:
    """Also has every public method of `_Inside`.

    `private` is a folder that is different on each node. `endpoint` is for --s3-endpoint.
    """

    address, bucket = ADDRESS, f"s3://{_BUCKET}"

    def __init__(self, workers=2, gpus=0):
        """Each worker node has one core and `gpus` logical GPUs: nothing is behind them."""
        self._workers, self._gpus = workers, gpus

    def __enter__(self):
        if reason := why_unavailable():
            import pytest

            pytest.skip(reason)
        with contextlib.ExitStack() as stack:
            # Short, for the sake of Ray's sockets.
            self.folder = Path(tempfile.mkdtemp("", "lx", "/tmp"))
            stack.callback(shutil.rmtree, self.folder, ignore_errors=True)
            self.private, self.token = self.folder / "own", secrets.token_hex(32)
            self._line, theirs = Pipe()
            kept = {k: v for k, v in os.environ.items() if not k.startswith(("AWS_", "RAY_"))}
            settings = _SETTINGS | {
                "RAY_AUTH_TOKEN": self.token,
                "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            }
            serve = [sys.executable, "-m", "tests.cluster", str(theirs.fileno()), self.folder]
            inside = subprocess.Popen(
                [*_NAMESPACE, *serve], cwd=ROOT, env=kept | settings, pass_fds=[theirs.fileno()]
            )
            theirs.close()
            # It ends when the line closes, even if we are killed, and takes every node with it.
            stack.callback(inside.wait)
            stack.callback(self._line.close)
            self.endpoint = self._call("start", self._workers, self._gpus)
            self._close = stack.pop_all().close
        return self

    def __exit__(self, *_):
        self._close()

    def __getattr__(self, name):
        if name.startswith("_") or not hasattr(_Inside, name):
            raise AttributeError(name)
        return lambda *args, **options: self._call(name, *args, **options)

    def submit(self, *args):
        """Starts `python -m jobs ARGS` as a Ray job, with the packages shipped."""
        words = ["python", "-m", "jobs", *map(str, args), "--s3-endpoint", self.endpoint]
        return Job(self, self.start_job(shlex.join(words)))

    def _call(self, name, *args, **options):
        self._line.send((name, args, options))
        if isinstance(result := self._line.recv(), Exception):
            raise result
        return result


class Job:
    def __init__(self, cluster, name):
        self._cluster, self.name = cluster, name

    def info(self):
        return self._cluster.api(f"jobs/{self.name}")

    def has_ended(self):
        return self.info()["status"] not in ("PENDING", "RUNNING")

    def logs(self):
        return self._cluster.api(f"jobs/{self.name}/logs")["logs"]

    def wait(self, seconds=300):
        """Ray keeps one log, so `stdout` has both streams."""
        try:
            wait_for(self.has_ended, seconds)
        except AssertionError:
            raise AssertionError(f"the job hangs:\n{self.logs()}") from None
        return subprocess.CompletedProcess(self.name, self.info()["driver_exit_code"], self.logs())


class _Inside:
    """What runs in the namespace."""

    def __init__(self, folder):
        self._folder, self._nodes, self._started, self._shipped = folder, {}, [], None
        self._requests, self._held, self._rule = [], [], None

    def start(self, workers, gpus):
        from tests.s3_server import S3Server

        before, self._gpus = self._before_request, gpus

        class Watched(S3Server):
            def _serve(self, environ, start_response):
                if before(environ):
                    return super()._serve(environ, start_response)
                start_response("503 Gone", [("Content-Length", "0")])
                return []

        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        (self._folder / "own").mkdir()
        (self._folder / "client").mkdir()
        os.environ["HOME"] = str(self._folder / "client")
        head = f"""ray start --head --block --num-cpus 0 --num-gpus 0 --disable-usage-stats
            --object-store-memory {_STORE_BYTES} --temp-dir {self._folder}/own/ray
            --min-worker-port 0 --max-worker-port 0 --dashboard-host 127.0.0.1"""
        self._start_node("127.0.0.1", head.split())
        self._s3 = Watched().__enter__()
        self._s3.client.create_bucket(Bucket=_BUCKET)
        self._wait_for_node("127.0.0.1")
        for node in [self.add_node(wait=False) for _ in range(workers)]:
            self._wait_for_node(node)
        return self._s3.url

    def add_node(self, wait=True):
        """Gives its address."""
        node = f"127.0.0.{len(self._nodes) + 1}"
        settings = {
            "gcs_address": _GCS,
            "node_ip_address": node,
            "num_cpus": 1,
            "num_gpus": self._gpus,
            "object_store_memory": _STORE_BYTES,
            "temp_dir": f"{self._folder}/own/ray",
            "node_manager_port": 0,
            "dashboard_agent_listen_port": 0,
        }
        self._start_node(node, [sys.executable, "-c", _WORKER, json.dumps(settings)])
        if wait:
            self._wait_for_node(node)
        return node

    def kill_node(self, node):
        """Every process of the node at once, with no warning."""
        self._nodes[node].kill()
        self._nodes[node].wait()

    def workers(self):
        """The addresses of the worker nodes that have not been killed."""
        return [node for node, process in [*self._nodes.items()] if process.poll() is None][1:]

    def run(self, command, env=None, cwd=None, timeout=300):
        """A client's command, such as `lexray submit`. It has the token, unless `env` differs."""
        return self.finish(self.spawn(command, env, cwd), timeout)

    def spawn(self, command, env=None, cwd=None):
        """As `run`, but gives a number for `signal` and `finish`. None in `env` unsets a name."""
        env = {k: v for k, v in (os.environ | (env or {})).items() if v is not None}
        logs = [self._folder / f"{len(self._started)}.{name}" for name in ("out", "err")]
        with logs[0].open("w") as out, logs[1].open("w") as err:
            process = subprocess.Popen(
                list(map(str, command)), env=env, cwd=cwd or env["HOME"], stdout=out, stderr=err
            )
        self._started.append((process, logs))
        return len(self._started) - 1

    def signal(self, number, signal):
        self._started[number][0].send_signal(signal)

    def finish(self, number, timeout=300):
        process, logs = self._started[number]
        status = process.wait(timeout)
        return subprocess.CompletedProcess(process.args, status, *(f.read_text() for f in logs))

    def api(self, path, body=None):
        """A request to the dashboard, such as `jobs/` or `v0/actors`."""
        request = urllib.request.Request(
            f"{ADDRESS}/api/{path}",
            None if body is None else json.dumps(body).encode(),
            {"Authorization": f"Bearer {os.environ['RAY_AUTH_TOKEN']}"},
        )
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return json.load(reply)

    def start_job(self, entrypoint):
        from ray.job_submission import JobSubmissionClient

        name = JobSubmissionClient(ADDRESS).submit_job(
            entrypoint=entrypoint,
            runtime_env=self._shipped or {"py_modules": [str(ROOT / p) for p in PACKAGES]},
        )
        # Once, so that later jobs neither upload again nor see edits made meanwhile.
        self._shipped = {"py_modules": self.api(f"jobs/{name}")["runtime_env"]["py_modules"]}
        return name

    def upload(self, path, key):
        """A file or a folder. Gives its URI."""
        path = Path(path)
        for file in [path] if path.is_file() else filter(Path.is_file, path.rglob("*")):
            name = (key / file.relative_to(path)).as_posix()
            self._s3.client.put_object(Bucket=_BUCKET, Key=name, Body=file.read_bytes())
        return f"s3://{_BUCKET}/{key}"

    def keys(self, prefix=""):
        pages = self._s3.client.get_paginator("list_objects_v2").paginate(
            Bucket=_BUCKET, Prefix=prefix
        )
        return [item["Key"] for page in pages for item in page.get("Contents", [])]

    def download(self, key, folder):
        for name in self.keys(f"{key}/"):
            file = Path(folder, name.removeprefix(f"{key}/"))
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(self._s3.client.get_object(Bucket=_BUCKET, Key=name)["Body"].read())
        return Path(folder)

    def requests(self, method, text):
        """The node that made each such request to S3. Each has a key of its own."""
        return [node for node, m, path in self._requests if m == method and text in path]

    def hold(self, method=None, text="", only=None):
        """Workers' requests to S3 with `text` in their path wait, until the next call."""
        self._rule = method and (method, text, only)

    def held(self):
        """The nodes that have a request waiting."""
        return sorted(set(self._held) & set(self.workers()))

    def _before_request(self, environ):
        """Whether the request is to go through. That of a node killed meanwhile is not."""
        node = environ.get("HTTP_AUTHORIZATION", "").partition("Credential=")[2].partition("/")[0]
        method, path = environ["REQUEST_METHOD"], environ["PATH_INFO"]

        def must_wait(rule):
            return rule and rule[0] == method and rule[1] in path and rule[2] in (None, node)

        if node in self.workers() and must_wait(self._rule):
            self._held.append(node)
            while must_wait(self._rule):
                time.sleep(0.05)
            self._held.remove(node)
            if node not in self.workers():
                return False
        self._requests.append((node, method, path))
        return True

    def _start_node(self, node, command):
        disk, own = self._folder / node, self._folder / "own"
        (disk / "tmp").mkdir(parents=True)
        # Without it a head asks cloud metadata addresses where it is.
        (disk / "ray_bootstrap_config.yaml").write_text("{}\n")
        script = f"mount --bind {disk} {own} && cd {own} && {shlex.join(command)}"
        with (disk / "log").open("w") as log:
            self._nodes[node] = subprocess.Popen(
                ["unshare", *_OWN_PROCESSES, "sh", "-c", script],
                env=os.environ
                | {"HOME": str(own), "TMPDIR": str(own / "tmp"), "AWS_ACCESS_KEY_ID": node},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def _wait_for_node(self, node):
        def is_alive():
            assert self._nodes[node].poll() is None, (self._folder / node / "log").read_text()
            with contextlib.suppress(OSError):
                found = self.api("v0/nodes")["data"]["result"]["result"]
                return any(n["node_ip"] == node and n["state"] == "ALIVE" for n in found)

        wait_for(is_alive)


def _serve(line, inside):
    with contextlib.suppress(EOFError, BrokenPipeError, KeyboardInterrupt):
        while True:
            name, args, options = line.recv()
            try:
                result = getattr(inside, name)(*args, **options)
            except Exception as error:
                result = AssertionError(f"{name}: {type(error).__name__}: {error}")
            line.send(result)
    os._exit(0)


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])), _Inside(Path(sys.argv[2])))
