"""Runs many jobs, in this process, on this machine's cores or on a Dask cluster."""

import multiprocessing
import signal
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from importlib import import_module

from tqdm import tqdm

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.evaluation.drive import DriveResult, Job, run_job
from gyro_denoise_ros.pipeline import warm_up

CONNECT_SECONDS = 10


def run_jobs(
    jobs: Sequence[Job], workers: int = 1, scheduler: str | None = None, progress: bool = False
) -> list[DriveResult]:
    """The results in the jobs' order, whoever ran them. The bar shows only on a terminal."""
    if len(jobs) == 1 and not scheduler:
        return [run_job(jobs[0])]
    if scheduler:
        finished = _on_cluster(jobs, scheduler)
    elif workers > 1:
        finished = _on_cores(jobs, min(workers, len(jobs)))
    else:
        finished = enumerate(map(_guarded, jobs))
    results = dict(tqdm(finished, total=len(jobs), unit="run", disable=None if progress else True))
    return [results[index] for index in range(len(jobs))]


def _guarded(job: Job) -> DriveResult:
    """One bag that trips a bug must not cost the results of all the others."""
    try:
        return run_job(job)
    except Exception as error:
        return DriveResult(job.name, failure=f"{job.bag}: {error!r}; run it alone for a traceback")


def _on_cores(jobs: Sequence[Job], workers: int) -> Iterator[tuple[int, DriveResult]]:
    """A process that dies takes the pool with it, so the jobs left then run one to a process."""
    warm_up(jobs[0].settings)  # Or else each process would compile the same kernels.
    orphans = {}
    with _pool(workers) as pool:
        for index, outcome in _submit(pool, dict(enumerate(jobs))):
            if isinstance(outcome, BrokenProcessPool):
                orphans[index] = jobs[index]
            else:
                yield index, _result(jobs[index], outcome)
    for index, job in orphans.items():
        with _pool(1) as pool:
            yield from ((index, _result(job, outcome)) for _, outcome in _submit(pool, {0: job}))


def _pool(workers: int) -> Executor:
    """Ctrl-C ends its processes, where they would otherwise go on to the next job."""
    context = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(workers, context, signal.signal, (signal.SIGINT, signal.SIG_DFL))


def _on_cluster(jobs: Sequence[Job], address: str) -> Iterator[tuple[int, DriveResult]]:
    """The scheduler itself gives the jobs of a lost worker to another."""
    with _cluster(address) as executor:
        for index, outcome in _submit(executor, dict(enumerate(jobs))):
            yield index, _result(jobs[index], outcome)


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    try:
        dask = import_module("distributed")
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install distributed") from None
    try:
        client = dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        if not client.nthreads():
            raise InputError(f"the Dask scheduler at {address} has no workers")
        yield client.get_executor(pure=False)


def _submit(
    executor: Executor, jobs: dict[int, Job]
) -> Iterator[tuple[int, DriveResult | BaseException]]:
    futures = {executor.submit(_guarded, job): index for index, job in jobs.items()}
    try:
        for future in as_completed(futures):
            lost = ConnectionError("cancelled") if future.cancelled() else future.exception()
            yield futures[future], lost or future.result()
    finally:
        for future in futures:
            future.cancel()


def _result(job: Job, outcome: DriveResult | BaseException) -> DriveResult:
    if isinstance(outcome, DriveResult):
        return outcome
    return DriveResult(job.name, failure=f"{job.bag}: its worker failed: {outcome!r}")
