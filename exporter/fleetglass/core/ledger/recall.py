from fleetglass.core.ledger.view import View

recalled = View.derived
