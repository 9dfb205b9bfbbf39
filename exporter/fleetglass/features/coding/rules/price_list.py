"""List prices from `genai-prices`, offline, with what it is known to get wrong put right."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime

from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelInfo, StartDateConstraint, TieredPrices, TimeOfDateConstraint

from fleetglass.core.records.clock import DAY, QUARTER, SECOND
from fleetglass.features.coding.records.usage import Rates

_LIST = get_snapshot()
# Claude Code charges no premium for long contexts on these.
_FLAT = re.compile(r"claude-sonnet-4-5")
# Names in Bedrock's and Vertex's style reveal no provider to the library.
_PROVIDERS = (None, "aws", "google")
# Gateways still name Claude 4 and later as Anthropic named Claude 3: `claude-4.5-sonnet`.
_VERSION_FIRST = re.compile(r"claude-([4-9](?:[-.]\d)?)-([a-z]+)(.*)")
# The list has no prices of Alibaba's own, but OpenRouter resells the models that only it serves.
_ALIBABAS = re.compile(r"(qwen[\w.-]*-(?:plus|max|flash|turbo))(?:-latest|-[\d-]+)?")


def day_rates(model: str, band: int, day: int) -> tuple[Rates, ...]:
    """Dollars per million: for the whole day of UTC, or for each quarter of an hour of it.

    Empty for an unknown model.
    """
    info = _find(model)
    if info is None:
        return ()
    band = 0 if _FLAT.search(info.id) else band
    daily = isinstance(info.prices, list) and any(
        hasattr(p.constraint, "end_time") for p in info.prices
    )
    starts = range(day * DAY, (day + 1) * DAY, QUARTER if daily else DAY)
    found = [_rates(info, band, datetime.fromtimestamp(start // SECOND, UTC)) for start in starts]
    return () if None in found else tuple(filter(None, found))


def change_days(model: str) -> list[int] | None:
    """The days of UTC, counted from 1970, on which its prices change. None if any may."""
    info = _find(model)
    prices = info.prices if info and isinstance(info.prices, list) else []
    days = []
    for rule in (price.constraint for price in prices if price.constraint):
        if isinstance(rule, StartDateConstraint):
            days.append((rule.start_date - date(1970, 1, 1)).days)
        elif not isinstance(rule, TimeOfDateConstraint):
            return None
    return days


def _find(model: str) -> ModelInfo | None:
    for name, provider in _spellings(model.lower()):
        with suppress(LookupError):
            return _LIST.find_provider_model(name, None, provider, None)[1]
    return None


def _spellings(model: str) -> Iterator[tuple[str, str | None]]:
    """A name as it stands, then without what gateways put before it, as in `openai/gpt-5.4`."""
    yield from ((model, provider) for provider in _PROVIDERS)
    *prefixes, name = re.split(r"[/,]", model)
    if swapped := _VERSION_FIRST.fullmatch(name):
        name = swapped.expand(r"claude-\2-\1\3")
    if name.startswith("claude-"):
        name = re.sub(r"(?<=\d)\.(?=\d)", "-", name)
    # A free variant must not get its model's price, so only OpenRouter's list may know one.
    if name != model and not name.endswith(":free"):
        yield from ((name, provider) for provider in _PROVIDERS)
        yield from ((name, provider) for provider in reversed(prefixes))
    if prefixes:
        yield model.removeprefix("openrouter/"), "openrouter"
    if alibabas := _ALIBABAS.fullmatch(name):
        yield from ((each, "openrouter") for each in _resold(name, alibabas[1]))


def _resold(name: str, undated: str) -> list[str]:
    """That very model, then its undated name, then its snapshots."""
    listed = (m.id for p in _LIST.providers if p.id == "openrouter" for m in p.models)
    snapshot = re.compile(rf"qwen/{re.escape(undated)}-[\d-]+")
    return [f"qwen/{name}", f"qwen/{undated}", *filter(snapshot.fullmatch, listed)]


def _rates(info: ModelInfo, band: int, at: datetime) -> Rates | None:
    prices = vars(info.get_prices(at))

    def rate(name: str, otherwise: float) -> float:
        price = prices.get(name)
        if isinstance(price, TieredPrices):
            reached = [tier.price for tier in price.tiers if tier.start <= band]
            price = reached[-1] if reached else price.base
        return otherwise if price is None else float(price)

    if prices.get("input_mtok") is None and prices.get("output_mtok") is None:
        return None
    uncached = rate("input_mtok", 0)
    write = rate("cache_write_mtok", uncached)
    return Rates(
        input=uncached,
        output=rate("output_mtok", 0),
        cache_read=rate("cache_read_mtok", uncached),
        write_5m=write,
        write_1h=rate("cache_write_1h_mtok", write),
        searches=rate("web_searches_kcount", 0) * 1000,
    )
