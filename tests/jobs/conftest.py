import contextlib
import ipaddress
import os
import time

import psutil
import pytest


@pytest.fixture
def run_watched(tmp_path, assert_ended):
    def run(command):
        """The job must stay on loopback, say nothing of Ray, and leave nothing behind."""
        home = tmp_path / "home"
        home.mkdir()
        addresses, processes = set(), set()
        with (tmp_path / "stdout").open("w") as stdout, (tmp_path / "stderr").open("w") as stderr:
            job = psutil.Popen(
                command, stdout=stdout, stderr=stderr, env=os.environ | {"HOME": str(home)}
            )
            deadline = time.monotonic() + 300
            while job.poll() is None:
                if time.monotonic() > deadline:
                    job.terminate()
                    pytest.fail("the job hangs")
                with contextlib.suppress(psutil.Error):
                    for process in [job, *job.children(recursive=True)]:
                        processes.add(process)
                        for link in process.net_connections():
                            addresses.update(end.ip for end in (link.laddr, link.raddr) if end)
                time.sleep(0.2)
        errors = (tmp_path / "stderr").read_text()
        assert job.returncode == 0, errors
        assert "ray" not in errors.lower()
        assert addresses
        assert all(ipaddress.ip_address(a.removeprefix("::ffff:")).is_loopback for a in addresses)
        assert_ended(processes)
        assert not list(home.iterdir())
        return (tmp_path / "stdout").read_text()

    return run
