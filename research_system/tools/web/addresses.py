"""Which addresses fetch may reach. Pure: nothing here looks a name up or connects."""

import re
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from yarl import URL

from research_system.tools.web.failures import UnreadablePage

MAX_URL_CHARS = 2_000

_NAME = re.compile(r"([a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}")
_NUMBER = re.compile(r"\d+|0x[0-9a-f]*")
_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Some releases of Python call these global. The first is Azure's agent on every machine there.
_RESERVED = tuple(
    map(
        ip_network,
        ["168.63.129.16", "192.0.0.0/24", "192.88.99.0/24", "2001::/23", "2002::/16", "3fff::/20"],
    )
)


def check_url(url: str, allow: Sequence[str] = ()) -> URL:
    """The URL as it will be requested. Raises `UnreadablePage`.

    A host that is a name passes; `check_address` must then pass each address that it has.
    """
    if len(url) > MAX_URL_CHARS:
        raise UnreadablePage(f"the address is longer than {MAX_URL_CHARS:,} characters")
    try:
        parsed = URL(url).with_fragment(None)
        host = (parsed.raw_host or "").removesuffix(".")
    except ValueError:
        raise UnreadablePage("this is not a valid address") from None
    if parsed.scheme not in ("http", "https") or not host:
        raise UnreadablePage("only http and https addresses can be fetched")
    if "@" in parsed.raw_authority:
        raise UnreadablePage("an address with a user or password is not fetched")
    if ":" in host or _NUMBER.fullmatch(host.rpartition(".")[2]):
        # Resolvers read 2130706433, 0x7f.1 and 0177.0.0.1 as addresses, and not all alike.
        check_address(host, parsed.raw_host or "", allow)
    elif not _NAME.fullmatch(host):
        raise UnreadablePage("this is not a valid address")
    return parsed


def check_address(host: str, address: str, allow: Sequence[str] = ()) -> None:
    """Raises `UnreadablePage` unless `host` may be reached at `address`."""
    try:
        number = _unwrapped(ip_address(address))
    except ValueError:
        raise UnreadablePage("a numeric address must be written in its usual form") from None
    if not (_is_public(number) or any(_covers(entry, host, number) for entry in allow)):
        raise UnreadablePage("the address is not public, and web.allow does not list it")


def _unwrapped(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    """The IPv4 address that an IPv6 one stands for, if it does."""
    if isinstance(address, IPv6Address) and (address.ipv4_mapped or address in _NAT64):
        return IPv4Address(address.packed[-4:])
    return address


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address) and (address.scope_id or address not in _UNICAST):
        return False
    reserved = address.is_multicast or any(address in network for network in _RESERVED)
    return address.is_global and not reserved


def _covers(entry: str, host: str, address: IPv4Address | IPv6Address) -> bool:
    with suppress(ValueError):
        return address in ip_network(entry)
    return entry.lower().removesuffix(".") == host.lower().removesuffix(".")
