from fleetglass.core.delivery.late_window import LateWindow
from fleetglass.core.delivery.late_window import ProbeFailed as ProbeFailed

Window = LateWindow
