"""The check as a pure function: these are strings, and nothing is looked up or reached."""

import pytest

from research_system.tools.web.addresses import check_address, check_url
from research_system.tools.web.failures import UnreadablePage

NOT_PUBLIC = """127.0.0.1 127.9.9.9 0.0.0.0 0.1.2.3 10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1
169.254.0.9 100.64.0.1 192.0.0.9 192.0.2.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255
:: ::1 fe80::1 fc00::1 fd12::1 fec0::1 ff0e::1 2001:db8::1 ::ffff:127.0.0.1 ::ffff:a00:1
::127.0.0.1 ::ffff:0:a00:1 64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1""".split()  # noqa: SIM905
PUBLIC = ["93.184.216.34", "172.32.0.1", "2606:2800::1", "::ffff:5db8:d822", "64:ff9b::5db8:d822"]


def url_of(address):
    return f"http://[{address}]/" if ":" in address else f"http://{address}/"


@pytest.mark.parametrize("address", NOT_PUBLIC)
def test_an_address_that_is_not_public_is_refused_as_written_and_behind_a_name(address):
    with pytest.raises(UnreadablePage, match="not public"):
        check_url(url_of(address))
    with pytest.raises(UnreadablePage, match="not public"):
        check_address("news.example", address)


@pytest.mark.parametrize("address", PUBLIC)
def test_a_public_address_passes(address):
    check_address("news.example", address)
    assert check_url(url_of(address) + "a#b").path_qs == "/a"


@pytest.mark.parametrize(
    "url",
    [
        *(f"http://{host}/" for host in ["2130706433", "0x7f000001", "0x7F.1", "0177.0.0.1"]),
        *(f"http://{host}/" for host in ["127.1", "0", "127.0.0.1.", "127.0.0.01", "1.2.3.4.5"]),
        *(f"http://{host}/" for host in ["１２７.０.０.１", "127。0。0。1", "%31%32%37.0.0.1"]),
        *(f"http://{host}/" for host in ["[fe80::1%25lo]", "[::1", "a b.example", "a..example"]),
        "http://user:secret@news.example/",
        "http://news.example@127.0.0.1/",
        "http://127.0.0.1\\@news.example/",
        "http://127.0.0.1\\.news.example/",
        "http://127.0.0.1#@news.example/",
        "http://news.example:99999/",
        "http://news.example/" + "a" * 2_000,
        *("file:///notes.txt", "ftp://news.example/", "gopher://news.example/", "data:,hello"),
        *("//news.example/", "news.example", "http:///a", "http://", ""),
    ],
    ids=lambda url: ascii(url)[:40],
)
def test_odd_spellings_and_other_schemes_are_refused(url):
    with pytest.raises(UnreadablePage):
        check_url(url)


def test_a_name_in_another_script_or_case_passes():
    assert check_url("HTTPS://Bücher.Example./é").raw_host == "xn--bcher-kva.example."


@pytest.mark.parametrize(
    ("host", "address", "is_allowed"),
    [
        ("Wiki.Internal.", "192.168.0.5", True),
        ("sub.wiki.internal", "192.168.0.5", False),
        ("any.example", "10.1.2.3", True),
        ("any.example", "::ffff:10.1.2.3", True),
        ("any.example", "10.2.0.1", False),
        ("any.example", "::1", False),
    ],
)
def test_allow_opens_only_what_it_names(host, address, is_allowed):
    try:
        check_address(host, address, ["wiki.internal", "10.1.0.0/16"])
    except UnreadablePage:
        assert not is_allowed
    else:
        assert is_allowed
