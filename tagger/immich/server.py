"""The server of the settings, as each key sees it."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

from tagger.base.errors import TaggerError
from tagger.base.paths import settings_path
from tagger.immich.account import Account
from tagger.immich.client import Client, server_version
from tagger.immich.keys import Key, read_keys
from tagger.settings import Settings


@dataclass(frozen=True, slots=True)
class Server:
    url: str
    version: str
    accounts: tuple[Account, ...]


@contextmanager
def connect(settings: Settings, keys: Sequence[Key] = ()) -> Iterator[Server]:
    """The accounts' assets have yet to be listed. Of two keys to one account, the first is used."""
    if not (url := settings.immich.url):
        raise TaggerError(
            f"Immich's address is not set. Add these lines to {settings_path()}:\n"
            '[immich]\nurl = "http://my-server:2283"'
        )
    version = server_version(url)
    with ExitStack() as clients:
        accounts: dict[str, Account] = {}
        for key in keys or read_keys():
            account = Account(clients.enter_context(closing(Client(url, key))))
            accounts.setdefault(account.id, account)
        yield Server(url, version, tuple(accounts.values()))
