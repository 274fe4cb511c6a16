"""Runs searches and the worker's set-up, each on a thread of its own. The service thread tends them."""

from collections.abc import Callable
from contextlib import AbstractContextManager, closing, suppress
from functools import partial
from pathlib import Path
from threading import Event, Lock, Thread

from agent import AgentContext
from helpers import files, runtime

from ..evidence.facts import Names
from ..lifecycle import attempts, training
from ..lifecycle.attempts import Attempt
from ..lifecycle.change import Install, Situation
from ..reasons import Reason
from ..replay.model import Outage
from ..search.environment import Environment, Status, usual_folder
from ..search.job import Models, replayed, search
from ..search.report import Report
from ..search.supervisor import Cancelled, Worker
from ..settings import Mode, Settings
from ..store import jobs
from ..store.database import open_writer, writing
from ..store.jobs import Job, JobState
from .chats import project_of
from .metered import Metered, tested
from .replay import HostModel

Guard = Callable[[str], AbstractContextManager[None]]
INTERRUPTED = Report(reason=Reason.INTERRUPTED)
CHATS_TRIED = 3


def worker_environment() -> Environment:
    return Environment(usual_folder(Path(files.get_abs_path("")), runtime.is_dockerized()))


class Task(Thread):
    def __init__(self, name: str, work: Callable[[Event], object], guard: Guard) -> None:
        super().__init__(name=f"dspy_rlm {name}", daemon=True)
        self.cancel = Event()
        self.result: object = None
        self._work, self._guard = work, guard(name)
        self.start()

    def run(self) -> None:
        with self._guard, suppress(Cancelled):
            self.result = self._work(self.cancel)


class Searches:
    def __init__(self, guard: Guard, clock: Callable[[], float]) -> None:
        self._guard, self._clock = guard, clock
        self._running: dict[Task, Attempt] = {}
        self._build: Task | None = None
        self._build_lock = Lock()
        self._settings = Settings()  # as they were last read

    def set_up(self, again: bool = False) -> None:
        """Start building the worker, unless that is under way. `again` replaces one that seems ready."""
        with self._build_lock:
            if not self._building:
                self._build = Task(
                    "worker_setup", lambda stop: worker_environment().build(stop, again=again), self._guard
                )

    def halt(self) -> None:
        """End every process that we started. A model call in flight is left to finish unheard."""
        with self._build_lock:
            build, self._build = self._build, None
        for task in filter(None, [build, *self._running]):
            if task.is_alive() and not task.cancel.is_set():
                task.cancel.set()
                task.join(2)

    def tend(self, install: Install) -> set[str]:
        """Returns the pools whose job has moved."""
        self._settings = install.settings
        moved, open_jobs = self._collect(install), jobs.open_jobs(install.db)
        if install.settings.mode is not Mode.OBSERVE and (self._build is None or (open_jobs and self._lost)):
            self.set_up()  # repairs it once, after a restart or a new container
        for job in open_jobs:
            if self._needs_step(install, job):
                with writing(install.db):
                    if jobs.open_job(install.db, job.pool) != job:  # a command got there first
                        continue
                    attempt = self._step(install, job)
                moved.add(job.pool)
                if attempt:
                    self._start(install, attempt)
        for task, attempt in self._running.items():
            if not jobs.is_held(install.db, attempt.job):
                task.cancel.set()
        return moved

    @property
    def _building(self) -> bool:
        return bool(self._build and self._build.is_alive())

    @property
    def _lost(self) -> bool:
        """Built, and gone since: people clear the host's `tmp/` while it runs."""
        built = self._build and self._build.result == Status(state="ready")
        return bool(built) and worker_environment().status().state == "missing"

    def _collect(self, install: Install) -> set[str]:
        ended = {task: attempt for task, attempt in self._running.items() if not task.is_alive()}
        for task, attempt in ended.items():
            report = task.result if isinstance(task.result, Report) else INTERRUPTED
            with writing(install.db):
                attempts.finish(install, attempt.job, report, attempt.requalifies)
            del self._running[task]
        return {attempt.pool.ref for attempt in ended.values()}

    def _is_ours(self, job: Job) -> bool:
        return any(
            (each.job.ref, each.job.attempt) == (job.ref, job.attempt) for each in self._running.values()
        )

    def _needs_step(self, install: Install, job: Job) -> bool:
        """Asked on every tick, so it takes no write lock."""
        scheduler = install.settings.scheduler
        if not attempts.is_wanted(install, job):
            return True
        if job.state == JobState.RUNNING:
            lease = scheduler.job_lease_seconds  # more than that is left only if the clock was set back
            return not (lease / 2 if self._is_ours(job) else 0) <= job.due_at - install.now <= lease
        busy = sum(not task.cancel.is_set() for task in self._running) >= scheduler.max_workers
        # Just after a start, the host has not loaded its chats.
        return not (busy or self._building) and bool(AgentContext.all()) and attempts.may_start(install, job)

    def _step(self, install: Install, job: Job) -> Attempt | None:
        if not attempts.is_wanted(install, job):
            jobs.move(install.db, job.ref, JobState.CANCELLED, install.now, Reason.CANCELLED)
        elif job.state == JobState.QUEUED:
            return attempts.claim(install, job)
        elif self._is_ours(job):
            jobs.renew(install.db, job, attempts.lease_end(install))
        else:  # its lease ran out
            attempts.finish(install, job, INTERRUPTED)
        return None

    def _start(self, install: Install, attempt: Attempt) -> None:
        settings = install.settings

        def work(cancel: Event) -> Report:
            try:
                host = _host_model(attempt, install.keys.names, settings)
            except Outage:
                return Report(reason=Reason.MODEL_OUTAGE)
            if host is None:
                return Report(reason=Reason.NO_CHAT_ON_MODEL)
            with closing(open_writer(install.state)) as db:
                db.execute("PRAGMA busy_timeout = 30000")  # nobody waits on it, and a retry is paid for again
                budget = attempts.budget_of(db, attempt.job, lambda: self._settings, self._clock)
                here = Situation(db, install.state, settings, install.now)
                worker = Worker(worker_environment(), settings.optimization.max_compile_seconds, cancel)
                if attempt.job.training:
                    bench = training.Bench(
                        host.system, partial(tested, host, budget, settings, cancel), worker
                    )
                    return training.run(here, attempt, bench)
                if attempt.incumbent.patch:
                    attempt.incumbent.patch.apply(host.system)
                model = Metered(host, budget, settings, cancel)
                tasks = training.search_cases(here, attempt.pool.project)
                takes = partial(host.takes, incumbent=attempt.incumbent.guidance)
                if found := attempt.found:
                    if found.candidate and not takes(found.candidate.profile.guidance):
                        return found.model_copy(update={"reason": Reason.CALL_NOT_TAKEN})
                    return replayed(found, attempt.incumbent, model, settings, tasks)
                return search(
                    attempt.view,
                    attempt.incumbent,
                    lambda profile: attempt.allowed(profile) and takes(profile.guidance),
                    models=Models(model, model.analyst),
                    budget=budget,
                    worker=worker,
                    settings=settings,
                    tasks=tasks,
                )

        self._running[Task("search", work, self._guard)] = attempt


def _host_model(attempt: Attempt, names: Names, settings: Settings) -> HostModel | None:
    """The store knows a pool only by references, so its project and model come from one of its chats."""
    project = attempt.pool.project
    live = {
        names.chat(each.id): each for each in AgentContext.all() if names.project(project_of(each)) == project
    }
    for chat in [live[ref] for ref in attempt.chats if ref in live][:CHATS_TRIED]:
        limit = settings.optimization.max_output_tokens
        host = HostModel(project_of(chat) or None, chat.id, max_output_tokens=limit)
        if names.model(host.request("", ()).model_name) == attempt.pool.model:
            return host
    return None
