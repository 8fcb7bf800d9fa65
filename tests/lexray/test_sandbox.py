import os
import time
from contextlib import closing

import pytest

from lexray.sandbox import Limits, Sandbox, Stopped

HOG = "import time; data = b'x' * 2**28; time.sleep(60)"


@pytest.mark.parametrize(
    ("call", "seconds", "cause"),
    [
        ((os.abort,), 60, r"crashed the reader \(Abort"),
        ((os._exit, 3), 60, "crashed the reader"),
        ((time.sleep, 60), 1, "took over 1 s"),
        ((exec, HOG), 60, "needed over 0.125 GiB"),
    ],
)
def test_a_call_that_goes_wrong_costs_that_call(call, seconds, cause):
    with closing(Sandbox(Limits(seconds, 2**27))) as sandbox:
        before = sandbox.call(os.getpid)
        with pytest.raises(ValueError, match="invalid literal"):
            sandbox.call(int, "x")
        with pytest.raises(Stopped, match=cause):
            sandbox.call(*call)
        assert sandbox.call(os.getpid) not in (before, os.getpid())
        with pytest.raises(ProcessLookupError):
            os.kill(before, 0)
