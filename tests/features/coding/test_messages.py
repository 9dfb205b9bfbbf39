from fleetglass.core.ledger.view import View
from fleetglass.core.records.clock import HOUR
from fleetglass.core.records.kinds import Change
from fleetglass.features.coding.records.events import AgentMessage
from fleetglass.features.coding.rules import messages
from tests.fleets import NOW, Observer


def test_messages_are_listed_once_and_newest_first_however_they_arrive(tmp_path, monkeypatch):
    def listed(*hours_ago, within=24):
        for hours in hours_ago:
            at = NOW - hours * HOUR
            sent = AgentMessage(hours, at, "a", "s", "shop", "lead", b"", "b", "message")
            seen.ledger.records.add([Change(at, sent)])
        view = View(seen.settings, seen.ledger, NOW)
        return [message.key for _, message in messages.latest(view, NOW - within * HOUR)]

    monkeypatch.setattr(messages, "MAX_MESSAGES", 4)
    with Observer(tmp_path) as seen:
        assert listed(5, 30) == [5]
        assert listed(7, 2) == [2, 5, 7]
        assert listed(within=48) == [2, 5, 7, 30]
        assert listed(1, within=48) == [1, 2, 5, 7]
