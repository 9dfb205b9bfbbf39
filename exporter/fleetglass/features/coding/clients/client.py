"""What a coding client's package declares. Every command imports this, so it stays light."""

from importlib import import_module
from typing import Any, NamedTuple


class Client(NamedTuple):
    """Its parts are named as "module.attribute" within its package, and imported when used."""

    # The `client` label of all that it does, and the name of its source.
    name: str
    package: str
    # A subclass of `ClientSource`, which reads its sessions.
    source: str
    # The `gen_ai.provider.name` of its spans, where the model's name does not tell.
    provider: str = ""
    # A `Launcher`, with which the console starts it.
    launcher: str = ""

    # What its program is called. `record` watches for these, and hides the prompts given to them.
    programs: tuple[str, ...] = ()
    # Options whose value is never a prompt, and options whose value is a `key=value` setting.
    harmless_options: str = ""
    setting_options: str = ""
    # A subclass of `Invocation`, which tells `record` the sessions of a running process.
    invocation: str = ""
    # A subclass of `AccountReader`, which finds the usage that it prints.
    accounts: str = ""
    # Whether that usage starts from zero at each run of a session, instead of adding up.
    usage_restarts: bool = False

    # What a garden calls it.
    garden_driver: str = ""

    def load(self, part: str) -> Any:
        module, _, attribute = part.rpartition(".")
        return getattr(import_module(f"{self.package}.{module}"), attribute)
