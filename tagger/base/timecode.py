"""Times in a video, as people write them."""


def clock(seconds: float) -> str:
    """Such as 12:04 or 1:12:04."""
    minutes, seconds = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes}:{seconds:02}"
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
