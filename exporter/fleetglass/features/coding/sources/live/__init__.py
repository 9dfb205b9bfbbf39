"""Live state. Every client tells a `Reducer` what happened, and that keeps the facts of a `Floor`.

`rules.live` reads those facts from all sources, and adds the clock.
"""
