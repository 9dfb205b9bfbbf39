from fleetglass.core.delivery.result import SendStatus

Verdict = SendStatus
