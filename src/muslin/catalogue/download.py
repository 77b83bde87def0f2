"""Download the pictures that an export names by web address."""

import hashlib
import re
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING
from urllib.parse import unquote

from muslin import __version__
from muslin.errors import MuslinError
from muslin.files import PICTURE_SUFFIXES, is_file, write_bytes
from muslin.pictures import picture_size

if TYPE_CHECKING:
    import requests

MAX_BYTES = 50_000_000
# Fewer connections than a browser opens to one site.
_AT_ONCE = 4
_SILENCE_S = 30
_LONGEST_S = 120
_RETRIES = 2


def is_address(reference: str) -> bool:
    return reference[:8].lower().startswith(("http://", "https://"))


def download_path(folder: Path, address: str) -> Path:
    """Where a download is kept. The whole address counts, since shops mark a new picture by "?v=2"."""
    name = PurePosixPath(unquote(address.partition("?")[0]))
    suffix = name.suffix.lower() if name.suffix.lower() in PICTURE_SUFFIXES else ".jpg"
    digest = hashlib.sha256(address.encode(errors="replace")).hexdigest()[:16]
    return folder / digest[:2] / f"{digest}-{re.sub(r'[^A-Za-z0-9_-]+', '-', name.stem)[:80]}{suffix}"


def download_pictures(addresses: Sequence[str], folder: Path) -> Iterator[str | None]:
    """For each address in turn, None once its picture is in the folder, or else why it is not.

    What the folder has is not asked for again, so the same call carries on after a kill.
    """
    import requests
    from requests.adapters import HTTPAdapter, Retry

    # A server that is busy says for how long to stay away, in Retry-After.
    retry = Retry(
        _RETRIES,
        backoff_factor=1,
        status_forcelist=(429, 500, 502, 503, 504),
        raise_on_status=False,
        retry_after_max=_LONGEST_S,
    )
    pool = ThreadPoolExecutor(_AT_ONCE)
    with requests.Session() as session:
        session.headers["User-Agent"] = f"Muslin/{__version__}"
        session.max_redirects = 5
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=retry))
        try:
            yield from pool.map(partial(_download, session, folder), addresses)
        finally:
            pool.shutdown(cancel_futures=True)


def _download(session: requests.Session, folder: Path, address: str) -> str | None:
    import requests
    from urllib3.exceptions import HTTPError

    if is_file(target := download_path(folder, address)):
        return None
    content, deadline = bytearray(), time.monotonic() + _LONGEST_S
    try:
        with session.get(address, stream=True, timeout=_SILENCE_S) as answer:
            if answer.status_code != 200:
                return f"its server answers {answer.status_code}. Check the address, or try again later."
            while piece := answer.raw.read1(1 << 16, decode_content=True):
                content += piece
                if len(content) > MAX_BYTES:
                    return f"it is over the limit of {MAX_BYTES // 10**6} MB. Give a smaller picture."
                if time.monotonic() > deadline:
                    return f"it took over {_LONGEST_S} seconds. Try again later."
        picture_size(bytes(content))
    except (requests.RequestException, HTTPError, ValueError) as error:
        return f"it cannot be downloaded ({type(error).__name__}). Check the address, or try again later."
    except MuslinError as error:
        return str(error)
    write_bytes(target, bytes(content))
    return None
