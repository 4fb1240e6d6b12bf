import sys
import time

import pytest

from benchkit.engine.comparison import _Over, _time_limit


def wait(seconds):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        time.sleep(0.001)


def test_a_limit_that_falls_in_a_finalizer_still_ends_the_replay_in_silence(monkeypatch):
    class Slow:
        def __del__(self):
            wait(5)

    class Faulty:
        def __del__(self):
            raise KeyError

    def replay():
        with _time_limit(0.3):
            Faulty()
            Slow()
            wait(5)

    reported = []
    monkeypatch.setattr(sys, "unraisablehook", lambda lost: reported.append(lost.exc_type))
    with pytest.raises(_Over):
        replay()
    assert reported == [KeyError]
