"""The sidecar's features, put together behind the guard."""

import shlex
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from fastapi import FastAPI, Response, Security
from fastapi.routing import APIRoute
from fastapi.staticfiles import StaticFiles

from fleetglass import __version__
from fleetglass.core.signals.state import State
from fleetglass.features.coding.routes import agent_status, messages, reader, spend
from fleetglass.features.console.routes import console, pipes, voice
from fleetglass.features.forge import routes as forge
from fleetglass.features.jobs.routes import agents, jobs, logs, runs
from fleetglass.features.tasks import routes as tasks
from fleetglass.features.work.routes import backlog, queue, work
from fleetglass.sidecar import browsers, refusals
from fleetglass.sidecar.feature import Feature, Page, Sidecar
from fleetglass.sidecar.guard import Guard
from fleetglass.sidecar.openapi import DescribedBearer
from fleetglass.sidecar.perimeter import POLICY
from fleetglass.sidecar.routes import alerts, home
from fleetglass.sidecar.templating import fragment

# In the order of the navigation.
FEATURES = (
    home.feature,
    alerts.feature,
    queue.feature,
    backlog.feature,
    tasks.feature,
    jobs.feature,
    logs.feature,
    console.feature,
    pipes.feature,
    forge.feature,
    reader.feature,
    voice.feature,
    agents.feature,
    runs.feature,
    work.feature,
    messages.feature,
    spend.feature,
    agent_status.feature,
    browsers.feature,
)


@asynccontextmanager
async def running(state: State) -> AsyncIterator[FastAPI]:
    sidecar = Sidecar(state)
    sidecar.changes.start()
    features = [build(sidecar) for build in FEATURES]
    async with AsyncExitStack() as stops:
        for feature in features:
            if feature.start:
                await feature.start()
            if feature.stop:
                stops.push_async_callback(feature.stop)
        yield assemble(sidecar, features)


def assemble(sidecar: Sidecar, features: Sequence[Feature]) -> FastAPI:
    app = FastAPI(title="fleetglass", version=__version__, docs_url=None, redoc_url=None)
    pages = [page for feature in features for page in feature.pages]
    for page in pages:
        _add_shell(app, sidecar, page, features)
    for feature in features:
        guarded = [Security(DescribedBearer())]
        app.include_router(feature.router, dependencies=guarded, responses=refusals.DESCRIBED)
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    routes = [route for feature in features for route in feature.router.routes]
    refusals.answer_with_refusals(app, [route for route in routes if isinstance(route, APIRoute)])
    app.add_middleware(Guard, sidecar, {page.path for page in pages})
    return app


def _add_shell(app: FastAPI, sidecar: Sidecar, page: Page, features: Sequence[Feature]) -> None:
    home, port = sidecar.settings.home, sidecar.settings.port

    @app.get(page.path, include_in_schema=False)
    def shell() -> Response:
        response = fragment(
            "shell.html",
            page=page,
            listed=[each for feature in features for each in feature.pages if each.listed],
            scripts=[name for feature in features for name in feature.scripts] + [*page.scripts],
            styles=[name for feature in features for name in feature.styles] + [*page.styles],
            link_command=f"fleetglass serve --link --home {shlex.quote(str(home))} --port {port}",
        )
        if page.inline_styles:
            response.headers["Content-Security-Policy"] = f"{POLICY} 'unsafe-inline'"
        return response
