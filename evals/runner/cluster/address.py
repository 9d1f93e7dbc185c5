"""What `--scheduler` needs before anything else is loaded."""

from importlib.util import find_spec
from urllib.parse import urlsplit

from research_system.errors import InputError


def scheduler_address(text: str) -> str:
    """Checked here, since Dask takes an empty address as an order to start a cluster of its own."""
    if not find_spec("distributed"):
        raise InputError('--scheduler needs the extra "dask". In a clone: pip install ".[dask]".')
    address = text.strip().removesuffix("/")
    if "://" not in address:
        address = f"tcp://{address}"
    try:
        parts = urlsplit(address)
        bare = address == f"{parts.scheme}://{parts.netloc}" and "@" not in address
        usable = bare and parts.scheme in ("tcp", "tls") and parts.hostname and parts.port
    except ValueError:
        usable = False
    if not usable or len(address.split()) > 1:
        raise InputError(
            "Write --scheduler as tcp://host:port or tls://host:port: the address that"
            ' `dask scheduler` prints after "Scheduler at", not that of its dashboard.'
        )
    return address
