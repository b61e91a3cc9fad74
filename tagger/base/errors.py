"""Failures that users are told about in plain words."""


class TaggerError(Exception):
    """The job cannot be done. The message names the file and the cause."""


class UsageError(TaggerError):
    """What the user asked for makes no sense, such as an unknown action or a malformed date."""
