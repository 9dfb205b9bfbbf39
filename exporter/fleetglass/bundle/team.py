"""The bundle for a Grafana and a Prometheus that already run."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from fleetglass.bundle import alerting, dashboards, grafana, lint, recording, rules
from fleetglass.bundle.options import Options
from fleetglass.bundle.service import as_yaml
from fleetglass.core.delivery.endpoint import Endpoint
from fleetglass.core.errors import Problem
from fleetglass.core.signals.labels import JOB

# Every name says `fleetglass`, so that the files can be copied in among a team's own.
DASHBOARDS = "grafana/dashboards/fleetglass"
ALERT_RULES = "prometheus/fleetglass-alerts.yaml"
AMOUNT_RULES = "prometheus/fleetglass-amounts.yaml"
SCRAPE = "prometheus/fleetglass-scrape.yaml"
TOKENS = "fleetglass-tokens"

# Grafana's longest title.
MAX_FOLDER_CHARS = 189
MAX_PORT = 2**16 - 1
# `$name`, `${name}` and `[[name]]` would be read as a dashboard's variables.
_VALUE = r'"((?:(?!\$[\w{]|\[\[)[^"\\]|\\["\\])*)"'
_MATCHER = re.compile(rf"((?!__)[a-zA-Z_]\w*) *(=~|!~|!=|=) *{_VALUE}", re.ASCII)
_SELECTOR = re.compile(rf"{_MATCHER.pattern}(?: *, *{_MATCHER.pattern})*", re.ASCII)
# No credentials, query or fragment, and nothing that a template or a variable would act on.
_URL = re.compile(r"https?://([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?(/[\w.~%/-]*)?", re.ASCII)
_TARGET = re.compile(r"([\w.-]+|\[[\da-fA-F:]+\]):(\d{1,5})", re.ASCII)


def files(options: Options, targets: Mapping[str, str]) -> dict[str, str]:
    """`targets` maps each machine that is scraped to its `host:port`.

    There is no notification policy, which would replace the whole of the team's own.
    """
    options = _checked(options)
    boards = dashboards.render(options)
    provider = grafana.provider(options.folder, f"/etc/{DASHBOARDS}")
    return lint.checked(
        {
            **{f"{DASHBOARDS}/{name}": text for name, text in boards.items()},
            "grafana/provisioning/dashboards/fleetglass.yaml": provider,
            **alerting.files(options),
            ALERT_RULES: as_yaml(rules.for_prometheus(options)),
            AMOUNT_RULES: as_yaml(recording.document(options.selector)),
            SCRAPE: as_yaml(_scrape(targets)),
        }
    )


def _scrape(targets: Mapping[str, str]) -> dict[str, Any]:
    return {
        "rule_files": [AMOUNT_RULES.removeprefix("prometheus/")],
        "scrape_configs": [_job(machine, address) for machine, address in targets.items()],
    }


def _job(machine: str, address: str) -> dict[str, Any]:
    """A job has one token, and so one machine."""
    target, is_named = _TARGET.fullmatch(address), machine.isprintable() and "/" not in machine
    if not (machine and is_named and target and 0 < int(target[2]) <= MAX_PORT):
        given = f"{machine}={address}".removesuffix("=")
        raise Problem(f"--scrape {given} is not MACHINE=HOST:PORT. Correct it.")
    job = {
        "job_name": f"{JOB}-{machine}",
        "scrape_interval": "15s",
        # The labels of a push, which the machine's logs, traces and sidecar also go by.
        "static_configs": [{"targets": [address], "labels": {"job": JOB, "instance": machine}}],
    }
    is_remote = Endpoint(f"http://{address}").may_use_proxy
    return (
        job | {"authorization": {"credentials_file": f"{TOKENS}/{machine}"}} if is_remote else job
    )


def _checked(options: Options) -> Options:
    for backend in ("prometheus", "loki", "tempo"):
        if not lint.UID.fullmatch(getattr(options, f"{backend}_uid")):
            raise Problem(
                f"--{backend}-uid is not 1 to 40 letters, digits, `-` or `_`. "
                "Copy it from the address of the datasource's settings page."
            )
    for server, url in ("grafana", options.grafana_url), ("sidecar", options.sidecar_url):
        if url and not _URL.fullmatch(url):
            raise Problem(
                f"--{server}-url is not a plain http:// or https:// URL. "
                "Give only its host, port and path."
            )
    folder = options.folder.strip()
    if not (folder.isprintable() and 0 < len(folder) <= MAX_FOLDER_CHARS):
        raise Problem(f"--folder is not one line of 1 to {MAX_FOLDER_CHARS} characters. Change it.")
    return replace(
        options,
        folder=folder,
        selector=_selector(options.selector),
        grafana_url=options.grafana_url.rstrip("/"),
        sidecar_url=options.sidecar_url.rstrip("/"),
    )


def _selector(text: str) -> str:
    text = text.strip().removeprefix("{").removesuffix("}").strip()
    if text and not (text.isprintable() and _SELECTOR.fullmatch(text)):
        raise Problem(
            "--selector is not a list of label matchers without variables. "
            """Write it like 'job="fleetglass", team="web"'."""
        )
    for name, operator, value in _MATCHER.findall(text):
        try:
            if "~" in operator:
                re.compile(re.sub(r"\\(.)", r"\1", value))
        except re.error as error:
            raise Problem(f"--selector: {name} has a broken regex ({error}). Fix it.") from None
    return text
