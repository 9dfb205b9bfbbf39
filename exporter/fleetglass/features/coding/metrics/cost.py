"""Tokens, money and tools. Dollars are list-price estimates."""

from fleetglass.core.signals.metric import Metric, amount, counter, gauge

_SPEND = ("project", "model")
_TOOL = ("project", "tool")
_TOOL_FOLDS = ("tool", "project")

# For a counter or an amount, the counter of what corrections have taken back from it.
WITHDRAWN: dict[Metric, Metric] = {}


def _measure(
    name: str,
    help: str,
    each: str,
    *labels: str,
    folds: tuple[str, ...] = _SPEND,
    spare: bool = True,
) -> tuple[Metric, Metric]:
    """A counter and its amount. The counter of corrections is named `…_withdrawn_…`."""
    labels += ("repository",) if "project" in labels else ()
    counted = counter(name, help, *labels, "copied", folds=folds, spare=spare)
    stem, unit = name, ""
    if name.endswith(("_usd", "_seconds")):
        stem, _, unit = name.rpartition("_")
    withdrawn = counter(
        "_".join(filter(None, (stem, "withdrawn", unit))),
        "What corrections took back from that.",
        *counted.labels,
        folds=folds,
        spare=spare,
    )
    amounts = amount(name, each, *labels, folds=folds)
    WITHDRAWN[counted] = WITHDRAWN[amounts] = withdrawn
    return counted, amounts


COST, COST_AMOUNT = _measure(
    "cost_usd",
    "Estimated spend, with the remainder.",
    "Each request's cost, and each remainder.",
    *_SPEND,
    spare=False,
)
REMAINDER, REMAINDER_AMOUNT = _measure(
    "cost_remainder_usd",
    "The remainder alone.",
    "The part of the cost that clients counted beyond their itemised requests.",
    *_SPEND,
)
JOB_COST, JOB_COST_AMOUNT = _measure(
    "job_cost_usd",
    "The part spent under a job.",
    "The cost of each request under a job.",
    "job_id",
    folds=("job_id",),
)
REQUESTS, REQUESTS_AMOUNT = _measure(
    "model_requests", "Model requests.", "1 for each model request.", *_SPEND
)
TOKENS, TOKENS_AMOUNT = _measure(
    "tokens",
    "Tokens by kind: input (uncached), output, cache_read or cache_write.",
    "Each request's tokens, by kind.",
    *_SPEND,
    "kind",
)
CACHE_SAVED = counter(
    "cache_saved_usd", "Savings from caching.", *COST.labels, folds=_SPEND, spare=True
)
CACHE_LOST = counter(
    "cache_lost_usd",
    "What to subtract from those, for writes to the cache and for corrections.",
    *COST.labels,
    folds=_SPEND,
    spare=True,
)
CACHE_SAVED_AMOUNT = amount(
    "cache_saved_usd",
    "What caching saved on each request, less what writing to the cache cost extra.",
    *COST_AMOUNT.labels,
    folds=_SPEND,
)
WITHDRAWN[CACHE_SAVED] = WITHDRAWN[CACHE_SAVED_AMOUNT] = CACHE_LOST
UNPRICED = gauge("unpriced_tokens", "Tokens that wait for their model to get a price.", "model")
UNPRICED_AMOUNT = amount(
    "unpriced_tokens",
    "Such tokens of each request; withdrawn once priced.",
    "model",
    folds=("model",),
)

TOOL_CALLS, TOOL_CALLS_AMOUNT = _measure(
    "tool_calls",
    "Tool calls by outcome: ok, error, interrupted, lost or unknown.",
    "1 for each tool call.",
    *_TOOL,
    "outcome",
    folds=_TOOL_FOLDS,
)
TOOL_SECONDS, TOOL_SECONDS_AMOUNT = _measure(
    "tool_seconds",
    "Time in tools, less waits for permission.",
    "That time for each tool call.",
    *_TOOL,
    folds=_TOOL_FOLDS,
)
