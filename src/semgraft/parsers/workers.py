"""Parsing a stream in several processes, here or on Ray. The results come back in order."""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from itertools import chain
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

from semgraft.errors import InputError, SemgraftError, log
from semgraft.graph import Kind
from semgraft.nn.batching import in_chunks
from semgraft.parsers.loading import Model, load_parser, model_folder
from semgraft.parsers.protocols import Parser
from semgraft.store import engines
from semgraft.store.progress import progress

_SENTENCES_AT_ONCE = 256
"""The same for any number of workers, so that no answer depends on that number."""
_AHEAD = 2
"""Chunks that are read ahead for each worker."""
_WORKER = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"

Item = TypeVar("Item")
Result = TypeVar("Result")
Work = Callable[[Any, list[Item]], Iterable[Result]]
"""From a parser and a chunk to its results. Other processes find it by its name in its module."""
_Job = tuple[bytes, int | None, Work[Any, Any], list[Any]]
"""How to open the parser, pickled; its threads; the work; and the chunk."""
_Hands = tuple[int, Callable[[_Job], list[Any]]]
"""How many jobs can run at once, and the call that runs one."""


class Workers:
    """A model, and the processes that each run a copy of it. It stands where a model does.

    Args:
        model: Its folder or its name.
        workers: Processes, this one included. By default one; on Ray, as many as fill it.
        threads: CPU threads of each. By default, they share the cores; on Ray, one each.
        engine: `local` processes, or `ray`.
        address: A Ray cluster. Without it, that engine starts one on this machine.
        progress: Show how far a long stream has come, on standard error.
        options: Those of `semgraft.load`, such as `decoder`.

    Example:
        >>> graphs = semgraft.parse_all(["A cat slept."] * 300, Workers("slog", workers=2))
        >>> sum(len(graph.nodes) for graph in graphs)
        600
    """

    def __init__(
        self,
        model: Model = None,
        workers: int | None = None,
        threads: int | None = None,
        engine: str = "local",
        address: str | None = None,
        progress: bool = False,
        **options: Any,
    ) -> None:
        engines.check_engine(engine, address, workers)
        engines.check_threads(threads)
        if workers and workers > (most := max(4, 2 * engines.cores())) and not address:
            log.warning("--workers %d would only fill the memory; using %d", workers, most)
            workers = most
        self._count, self._on_ray, self._address = workers, engine == "ray", address
        self._spread, self._shows_progress = self._on_ray or (workers or 1) > 1, progress
        if self._spread and isinstance(model, Parser):
            raise InputError("other processes cannot open this parser", "Give its folder or name.")
        if self._spread and isinstance(model, str | Path):
            model = Path(model).resolve() if model_folder(model) == Path(model) else model
        if self._spread and threads is None:
            threads = max(1, engines.cores() // workers) if workers and not address else 1
        self._load = partial(load_parser, model, **options)
        self._gpu, self._threads = options.get("device", "").startswith("cuda"), threads
        self.parser = _open(self._load, threads)

    @classmethod
    def of(cls, model: Model | Workers, wanted: Kind = "graph") -> Workers:
        return model if isinstance(model, Workers) else cls(model, wanted=wanted)

    def run(self, work: Work[Item, Result], items: Iterable[Item]) -> Iterator[Result]:
        """Stream the results of `work` on each chunk. Only a few chunks are held at a time."""
        chunks = in_chunks(items, _SENTENCES_AT_ONCE)
        first = next(chunks, [])
        is_long, chunks = len(first) == _SENTENCES_AT_ONCE, chain(filter(None, [first]), chunks)
        done: Iterator[Iterable[Result]] = (work(self.parser, chunk) for chunk in chunks)
        if self._on_ray or (self._spread and is_long):
            done = self._in_order(work, chunks)
        if not (is_long and self._shows_progress):
            yield from chain.from_iterable(done)
            return
        with progress("sentences", None) as advance:
            for count, result in enumerate(chain.from_iterable(done), 1):
                yield result
                advance(count, f"{count:,} parsed" if sys.stderr.isatty() else "parsed")

    def _in_order(
        self, work: Work[Item, Result], chunks: Iterator[list[Item]]
    ) -> Iterator[list[Result]]:
        load, waiting = pickle.dumps(self._load), deque[Future[list[Result]]]()
        with self._ray() if self._on_ray else self._processes() as (count, run):
            pool = ThreadPoolExecutor(count)
            try:
                for chunk in chunks:
                    waiting.append(pool.submit(run, (load, self._threads, work, chunk)))
                    if len(waiting) > _AHEAD * count:
                        yield waiting.popleft().result()
                while waiting:
                    yield waiting.popleft().result()
            finally:
                pool.shutdown(wait=False, cancel_futures=True)

    @contextmanager
    def _processes(self) -> Iterator[_Hands]:
        """This process parses too, as it holds the model already."""
        free = SimpleQueue[Callable[[_Job], list[Any]]]()

        def run(job: _Job) -> list[Any]:
            hand = free.get()
            try:
                return hand(job)
            finally:
                free.put(hand)

        free.put(lambda job: [*job[2](self.parser, job[3])])
        with ExitStack() as started:
            for _ in range(1, self._count or 1):
                free.put(started.enter_context(_process(self._threads)))
            yield self._count or 1, run

    @contextmanager
    def _ray(self) -> Iterator[_Hands]:
        threads = self._threads or 1
        cpus = self._count * threads if self._count else max(threads, engines.cores())
        with engines.open_ray(self._address, cpus, self._gpu) as ray:
            resources = ray.cluster_resources()
            if resources.get("CPU", 0) < threads or resources.get("GPU", 0) < self._gpu:
                cause = f"this Ray cannot give a worker {threads} CPUs{' and a GPU' * self._gpu}"
                raise InputError(cause, "Add machines to it, or change --threads or --device.")
            needs = {"num_cpus": threads, "num_gpus": int(self._gpu)}
            task = ray.remote(max_retries=engines.TRIES - 1, **needs)(_answer)

            def run(job: _Job) -> list[Any]:
                try:
                    return _raised(ray.get(task.remote(job)))
                except ray.exceptions.RayError as error:
                    cause = f"Ray could not parse: {' '.join(str(error).split())[-200:]}"
                    fix = "Each of its machines needs semgraft, and the model at the same path."
                    raise SemgraftError(cause, fix) from None

            yield self._count or int(resources["CPU"]) // threads, run


def _open(load: Callable[[], Parser], threads: int | None) -> Parser:
    if threads is None:
        return load()
    with engines.environment({"OMP_NUM_THREADS": str(threads)}):
        parser = load()
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(threads)
    return parser


@cache
def _opened(load: bytes, threads: int | None) -> Parser:
    engines.restore_home()
    return _open(pickle.loads(load), threads)


def _answer(job: _Job) -> list[Any] | SemgraftError:
    load, threads, work, chunk = job
    try:
        return [*work(_opened(load, threads), chunk)]
    except SemgraftError as error:
        return error


def _raised(answer: list[Any] | SemgraftError) -> list[Any]:
    if isinstance(answer, SemgraftError):
        raise answer
    return answer


@contextmanager
def _process(threads: int | None) -> Iterator[Callable[[_Job], list[Any]]]:
    """A worker behind two pipes. Unlike `multiprocessing`, it does not run the user's script."""
    worker = subprocess.Popen(
        [sys.executable, "-c", _WORKER, *map(str, sys.path)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"OMP_NUM_THREADS": str(threads)},
        start_new_session=True,  # Ctrl-C is this process's to handle.
    )
    jobs, answers = worker.stdin, worker.stdout
    assert jobs and answers

    def run(job: _Job) -> list[Any]:
        try:
            pickle.dump(job, jobs)
            jobs.flush()
            return _raised(pickle.load(answers))
        except (OSError, EOFError, pickle.UnpicklingError):
            cause = f"a worker ended with status {worker.wait()}, and the output stops short"
            raise SemgraftError(cause, "If memory ran out, give fewer --workers.") from None

    with worker:
        try:
            yield run
        finally:
            worker.kill()
            # A job that a dead worker never read fails again here, and must not hide the error.
            with suppress(BrokenPipeError):
                jobs.close()


def serve() -> None:
    """A worker process. It ends when its pipes close, however its parent ends."""
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError), answers:
        while True:
            pickle.dump(_answer(pickle.load(sys.stdin.buffer)), answers)
            answers.flush()
