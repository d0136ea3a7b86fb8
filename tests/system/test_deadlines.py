import threading

import pytest

from support.waiting import until
from watchline.system.deadlines import within


def test_work_is_stopped_though_a_finalizer_swallows_the_first_attempt(capfd):
    threads, is_over = [], False

    class Spinning:
        def __del__(self):
            while not is_over:
                pass

    def work():
        threads.append(threading.current_thread())
        Spinning()
        while not is_over:
            pass

    try:
        with pytest.raises(TimeoutError):
            within(0.05, work, TimeoutError())
        until(lambda: threads and not threads[0].is_alive())
    finally:
        is_over = True
    assert capfd.readouterr().err == ""
