"""The schedule: how each job stands, its timing, and starting one."""

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from fleetglass.core.errors import NotFound
from fleetglass.features.jobs.actions import runners
from fleetglass.features.jobs.actions import schedule as edits
from fleetglass.features.jobs.ledger import run_search
from fleetglass.features.jobs.routes.agents import why_not_run
from fleetglass.features.jobs.rules import schedule
from fleetglass.sidecar.feature import Feature, Page, Sidecar
from fleetglass.sidecar.routes.shapes import LISTED_RUNS, Done, JobRow, Order, RunRow
from fleetglass.sidecar.templating import fragment

PAGES = (
    Page("/schedule", "Schedule", "/fragments/schedule", listed=True, scripts=("cron.js",)),
    Page("/job", "Job", "/fragments/job", scripts=("cron.js",)),
)


class NamedJob(Order):
    id: str


class Switch(NamedJob):
    enabled: bool


class Timing(NamedJob):
    cron: str


class Preview(BaseModel):
    in_english: str
    next_runs_ms: list[int]


def feature(sidecar: Sidecar) -> Feature:
    router = APIRouter(tags=["schedule"])

    @router.get("/api/schedule")
    def list_jobs() -> list[JobRow]:
        """In the order of the schedule."""
        with sidecar.view() as view:
            return list(map(JobRow.of, schedule.standings(view)))

    @router.get("/api/schedule/preview")
    def preview_cron(cron: str) -> Preview:
        """What a cron would do. It is refused here if it could not be saved."""
        with sidecar.view() as view:
            shown = edits.preview(view, cron)
        return Preview(in_english=shown.english, next_runs_ms=shown.next_runs)

    @router.post("/api/schedule/enabled")
    def set_enabled(request: Request, order: Switch) -> Done:
        action = "schedule.enable" if order.enabled else "schedule.disable"
        with sidecar.action(request, action, order.id) as view:
            edits.set_enabled(view, order.id, order.enabled)
        return Done()

    @router.post("/api/schedule/cron")
    def set_cron(request: Request, order: Timing) -> Done:
        with sidecar.action(request, "schedule.cron", order.id, order.cron) as view:
            edits.set_cron(view, order.id, order.cron)
        return Done()

    @router.post("/api/schedule/run")
    def run_job(request: Request, order: NamedJob) -> Done:
        """Start a job through the fleet's `scripts/run-scheduled.sh`."""
        with sidecar.action(request, "job.run", order.id) as view:
            runners.run_job(view, order.id)
        return Done()

    @router.get("/fragments/schedule", include_in_schema=False)
    def schedule_page() -> Response:
        with sidecar.view() as view:
            return fragment("schedule.html", jobs=list_jobs(), missing=why_not_run(view, "job"))

    @router.get("/fragments/job", include_in_schema=False)
    def job_page(id: str) -> Response:
        with sidecar.view() as view:
            if not (job := next((job for job in list_jobs() if job.id == id), None)):
                raise NotFound(f"The schedule has no job called {id}. Pick one on its page.")
            runs = map(RunRow.of, run_search.newest(view.ledger, LISTED_RUNS, job=id))
            return fragment("job.html", job=job, runs=runs, missing=why_not_run(view, "job"))

    return Feature(router, PAGES)
