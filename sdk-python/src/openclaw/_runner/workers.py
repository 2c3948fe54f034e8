"""Threads for synchronous handlers."""

import threading
from collections import deque
from collections.abc import Callable
from queue import SimpleQueue

from openclaw._runner.link import Link

MAX_THREADS = 128


class Workers:
    """One thread runs a burst of quick jobs and writes their answers together.

    Any job may block. So before a thread starts one with other jobs or answers still waiting, it
    summons a second thread, which takes those over as soon as it gets the interpreter.
    """

    def __init__(self, link: Link) -> None:
        self._link = link
        self._jobs: deque[Callable[[], None]] = deque()
        self._wake: SimpleQueue[None] = SimpleQueue()
        self._lock = threading.Lock()
        self._threads = 0
        self._idle = 0
        self._summoned = False

    def submit(self, job: Callable[[], None]) -> None:
        """Run `job`, which must not raise, and then write what it left in the link's outbox."""
        self._jobs.append(job)
        if not self._summoned and not self._summon() and not self._threads:
            self._jobs.pop()
            raise RuntimeError("the system refused to start a thread")

    def _summon(self) -> bool:
        """Whether a thread is on its way."""
        with self._lock:
            if self._summoned:
                return True
            if self._idle:
                self._idle -= 1
                self._wake.put(None)
            elif not self._add_thread():
                return False
            self._summoned = True
            return True

    def _add_thread(self) -> bool:
        if self._threads == MAX_THREADS:
            return False
        try:
            threading.Thread(target=self._work, name="openclaw-worker", daemon=True).start()
        except RuntimeError:
            return False  # At the system's limit, jobs wait for the threads that exist.
        self._threads += 1
        return True

    def _work(self) -> None:
        while True:
            with self._lock:
                self._summoned = False
            self._link.flush()
            while self._run_next() or not self._go_idle():
                pass
            self._link.flush()
            self._wake.get()

    def _run_next(self) -> bool:
        try:
            job = self._jobs.popleft()
        except IndexError:
            return False
        if (self._jobs or self._link.outbox) and not self._summoned and not self._summon():
            self._link.flush()
        job()
        return bool(self._jobs)

    def _go_idle(self) -> bool:
        with self._lock:
            if self._jobs:
                return False
            self._idle += 1
            return True
