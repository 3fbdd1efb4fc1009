"""The queue of uploads. Scans are processed in another process, so that pages stay quick."""

import logging
import multiprocessing
import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager, suppress

import psutil
from sqlalchemy import select

from atrophia.server import learning
from atrophia.server.clinic import MODEL, Clinic
from atrophia.server.judging import Job, Judged, judge
from atrophia.server.tables import Scan, Stage

_MOST_ATTEMPTS = 3
_RETRY_S = 5
_NICENESS = 5  # a quarter of a contested core; at 19, any other program would stall the queue
log = logging.getLogger(__name__)


class _Worker:
    def __init__(self, clinic: Clinic) -> None:
        self.clinic, self.stopping = clinic, False
        self._start_process()

    def run(self) -> None:
        while not self.stopping:
            self.clinic.work.clear()
            try:
                if not self._do_one():
                    self.clinic.work.wait()
            except Exception:  # a full disk, say: the job stays in the queue
                log.exception("A job could not be finished.")
                self.clinic.work.wait(_RETRY_S)

    def stop(self) -> None:
        self.stopping = True
        self.clinic.work.set()
        with suppress(BrokenExecutor, psutil.NoSuchProcess):
            psutil.Process(self._pid.result()).kill()
        self._pool.shutdown(cancel_futures=True)

    def _start_process(self) -> None:
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _step_back)
        self._pid = self._pool.submit(os.getpid)

    def _do_one(self) -> bool:
        clinic = self.clinic
        with clinic.database.transaction() as session:
            waiting = select(Scan).where(Scan.stage.in_([Stage.QUEUED, Stage.RUNNING]))
            if (scan := session.scalar(waiting.order_by(Scan.id).limit(1))) is None:
                return False
            scan.stage, scan.attempts, version = (
                Stage.RUNNING,
                scan.attempts + 1,
                learning.latest(session),
            )
            state = (
                learning.without(clinic.model, version, scan.patient).state
                if version.id > 1
                else None
            )
            job = Job(
                clinic.folder / MODEL, clinic.uploads / scan.folder, state, _columns(clinic, scan)
            )
        judged = Judged("Processing stopped each time that it was tried. Is there enough memory?")
        try:
            if scan.attempts <= _MOST_ATTEMPTS:
                judged = self._pool.submit(_judge_in_place, job).result()
        except BrokenExecutor:
            if not self.stopping:
                self._start_process()
                return True
        except Exception:
            if not self.stopping:
                log.exception("Scan %d could not be processed.", scan.id)
            judged = Judged("It could not be processed. The server's log says why.")
        with clinic.database.transaction() as session:
            current = session.get(Scan, scan.id)  # None if it was erased meanwhile
            if current and self.stopping:
                current.attempts -= 1
                return False
            if current:
                current.stage, current.version = (
                    Stage.FAILED if judged.error else Stage.DONE,
                    version.id,
                )
                for name, value in vars(judged).items():
                    setattr(current, name, value)
        shutil.rmtree(job.folder, ignore_errors=True)
        return True


@contextmanager
def working(clinic: Clinic) -> Iterator[None]:
    """A job that is cut off is done again at the next start."""
    worker = _Worker(clinic)
    thread = threading.Thread(target=worker.run, daemon=True)
    thread.start()
    try:
        yield
    finally:
        worker.stop()
        thread.join()


def _columns(clinic: Clinic, scan: Scan) -> dict[str, str]:
    known = {"age": str(scan.visit.year - scan.patient.birth_year), "sex": scan.patient.sex}
    names = {
        clinic.trait_of(name): name for name in (*clinic.model.covariates, *clinic.model.clinical)
    }
    own = {
        names.get(trait, trait): value
        for trait, value in known.items()
        if trait == "age" or trait in names
    }
    return own | scan.details


def _judge_in_place(job: Job) -> Judged:
    tempfile.tempdir = str(job.folder)  # so that a converted DICOM series goes when its folder does
    return judge(job)


def _step_back() -> None:
    """Give way to the server, and end when it does, even if it is killed."""

    def end_with_server() -> None:
        if server := multiprocessing.parent_process():
            server.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logging.getLogger("atrophia").setLevel(logging.CRITICAL)  # its messages are in the result
    psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", _NICENESS))
    threading.Thread(target=end_with_server, daemon=True).start()
