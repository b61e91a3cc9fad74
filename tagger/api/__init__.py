"""The Python functions. Each calls what the command of its name calls."""

from tagger.api.reading import analyse, analyse_many, query

__all__ = ["analyse", "analyse_many", "query"]
