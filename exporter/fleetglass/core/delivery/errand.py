from fleetglass.core.delivery.worker import safe_message

reason = safe_message
