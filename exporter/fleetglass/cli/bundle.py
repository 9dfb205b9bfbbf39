"""`fleetglass bundle`."""

import argparse
from dataclasses import fields
from pathlib import Path

from fleetglass.bundle import team, tree
from fleetglass.bundle.options import Options
from fleetglass.core import settings
from fleetglass.core.errors import Problem, printable
from fleetglass.core.ledger import machine_name


def run(args: argparse.Namespace) -> int:
    chosen = settings.load(vars(args))
    given = {option.name: getattr(args, option.name) for option in fields(Options)}
    options = Options(**given | {"grafana_url": chosen.grafana_url})
    targets = dict(text.partition("=")[::2] for text in args.scrape)
    if len(targets) < len(args.scrape):
        raise Problem("--scrape names one machine twice. Give each its own name.")
    here = {chosen.machine or machine_name.default(chosen.home): f"127.0.0.1:{chosen.port}"}
    texts = team.files(options, targets or here)
    tree.write(Path(args.directory), texts)

    print(f"Wrote {len(texts)} files in {printable(args.directory)}:")
    for path, use in {
        "grafana/": "Dashboards and alert rules. Copy its contents into /etc/grafana.",
        team.ALERT_RULES: "The same rules for Prometheus. Load only one of the two.",
        team.SCRAPE: "Only for machines that do not push.",
        team.AMOUNT_RULES: "The recording rules that it loads.",
    }.items():
        print(f"  {path:<36}{use}")
    if options.prometheus_uid == Options.prometheus_uid:
        print(f"They read the datasource {options.prometheus_uid}. --prometheus-uid names yours.")
    if not options.grafana_url:
        print("The rules for Prometheus have no links to Grafana. --grafana-url adds them.")
    return 0
