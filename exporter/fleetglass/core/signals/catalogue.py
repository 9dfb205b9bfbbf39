"""Every metric. The exposition, the push, the dashboards and the reference all derive from it."""

# ruff: noqa: F403, I001 - the order here is the order of the exposition
from fleetglass.signals.catalogue.runs import *
from fleetglass.signals.catalogue.coding import *
from fleetglass.signals.catalogue.live import *
from fleetglass.signals.catalogue.work import *
from fleetglass.signals.catalogue.tasks import *
from fleetglass.signals.catalogue.garden import *
from fleetglass.signals.catalogue.forge import *
from fleetglass.signals.catalogue.alerts import *
from fleetglass.signals.catalogue.exporter import *
from fleetglass.signals.metric import DECLARED

METRICS = {metric.name: metric for metric in DECLARED}
