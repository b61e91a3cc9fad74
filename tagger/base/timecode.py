"""Times in a video, as people write them."""

from collections.abc import Iterable

Span = tuple[float, float]
"""A start and an end, in seconds."""


def clock(seconds: float) -> str:
    """Such as 12:04 or 1:12:04."""
    minutes, seconds = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes}:{seconds:02}"
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def joined_spans(spans: Iterable[Span]) -> tuple[Span, ...]:
    """In order, with one in place of those that touch."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(joined[-1][1], end)
        else:
            joined.append((start, end))
    return tuple(joined)
