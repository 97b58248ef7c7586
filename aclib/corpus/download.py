"""Fetching a corpus: resumable, checked, and unpacked whole or not at all."""

import hashlib
import http.client
import tarfile
import urllib.error
import urllib.request
import zipfile
import zlib
from http import HTTPStatus
from pathlib import Path

from aclib.core.errors import AclibError, concerning
from aclib.core.progress import log, progress
from aclib.io.atomic import atomic_folder, with_receipt
from aclib.io.overwriting import check_replaceable

ATTEMPTS, TIMEOUT_SECONDS = 5, 60
MEGABYTE = 1 << 20


def download(url: str, folder: Path, md5: str | None) -> None:
    if not url.startswith(("http://", "https://")):
        raise AclibError(f"{url}: not an http or https address")
    check_replaceable(folder)  # now, and not after gigabytes
    folder.parent.mkdir(parents=True, exist_ok=True)
    part = folder.absolute().with_name(f"{folder.name}.{hashlib.sha256(url.encode()).hexdigest()[:8]}.part")
    with concerning(url):
        _fetch_with_retries(url, part)
        try:
            _unpack(part, folder, md5)
        except (ValueError, EOFError, tarfile.TarError, zipfile.BadZipFile, zlib.error) as error:
            part.unlink()
            raise AclibError(f"the download is damaged and was removed ({str(error).splitlines()[0]})") from None
    part.unlink()


def _fetch_with_retries(url: str, part: Path) -> None:
    for attempt in range(1, ATTEMPTS + 1):
        try:
            _fetch(url, part)
            return
        except urllib.error.HTTPError as error:
            if error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                return  # we have it all, as the checks will confirm
            raise AclibError(f"the server answered {error.code} {error.reason}") from None
        except urllib.error.URLError as error:
            raise AclibError(f"cannot connect ({error.reason}); download it by hand and give --corpus") from None
        except (http.client.HTTPException, ConnectionError, TimeoutError) as error:
            if attempt == ATTEMPTS:
                raise AclibError(f"the connection keeps breaking ({error}); run again to resume") from None
            log.info("the connection broke; resuming")


def _fetch(url: str, part: Path) -> None:
    present = part.stat().st_size if part.exists() else 0
    request = urllib.request.Request(url, headers={"Range": f"bytes={present}-"} if present else {})
    with urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS) as response:
        resumed, expected, received = response.status == HTTPStatus.PARTIAL_CONTENT, response.length, 0
        with (
            part.open("ab" if resumed else "wb") as file,
            progress("downloading", expected and -(-expected // MEGABYTE), "MB") as advance,
        ):
            while data := response.read(MEGABYTE):
                received += file.write(data)
                advance(1)
        if expected is not None and received < expected:
            raise ConnectionError(f"{expected - received:,} bytes did not arrive")


def _unpack(part: Path, folder: Path, md5: str | None) -> None:
    if md5:
        with part.open("rb") as file:
            found = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
        if found != md5.lower():
            raise ValueError(f"its MD5 sum is {found}, not {md5}")
    with atomic_folder(folder) as scratch, with_receipt(folder, scratch):
        if zipfile.is_zipfile(part):
            with zipfile.ZipFile(part) as zipped:
                zipped.extractall(scratch)
        else:
            with tarfile.open(part) as tar:
                tar.extractall(scratch, filter="data")
