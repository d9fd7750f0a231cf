"""What every vendor shares: the ways a reply can fail, time limits and backing off."""

import importlib
import time
from collections.abc import Callable
from concurrent.futures import Future
from importlib.metadata import version
from threading import Thread
from typing import Any

lazy import requests

from ...support.errors import ClusterpickError

TIMEOUT_SECONDS = 20
DEADLINE_SECONDS = 120
BACK_OFF_SECONDS = (2, 8)
_TESTED_RELEASES = {"akshare": "1.19.5", "yfinance": "1.9.0"}


class DownloadError(ClusterpickError):
    """Prices or members that a run needs could not be had."""


class LibraryError(DownloadError):
    """The installed release of a vendor's library lacks something that is needed. Trying again cannot help."""


class ReplyError(DownloadError):
    """One request gave nothing usable."""


class OutageError(ReplyError):
    """No answer, or a refusal: worth another try."""


class EmptyReplyError(ReplyError):
    """A well-formed reply without prices, which throttled vendors send too."""


class NotKnownError(EmptyReplyError):
    """The vendor says that it has no such symbol."""


def from_library(module: str, name: str) -> Any:
    """A name in akshare or yfinance. Both change often, so its loss says which library to change."""
    try:
        return getattr(importlib.import_module(module), name)
    except (ImportError, AttributeError) as error:
        raise library_changed(module.partition(".")[0], f"has no {module}.{name}") from error


def library_changed(library: str, fault: str) -> LibraryError:
    return LibraryError(
        f"{library} {version(library)} {fault}. Upgrade clusterpick, or go back to the release that it was tested "
        f"with: pip install {library}=={_TESTED_RELEASES[library]}"
    )


def ask[Answer](request: Callable[[], Answer]) -> Answer:
    """Make a request, backing off through an outage. Whatever goes wrong is raised as a `ReplyError`."""
    for seconds in BACK_OFF_SECONDS:
        try:
            return ask_once(request)
        except OutageError:
            pause(seconds)
    return ask_once(request)


def ask_once[Answer](request: Callable[[], Answer]) -> Answer:
    try:
        return request()
    except DownloadError, ImportError:
        raise
    except ValueError as error:  # before OSError, because the HTTP clients' JSON errors are both
        raise ReplyError("malformed reply") from error
    except OSError as error:
        raise OutageError(f"no answer ({type(error).__name__})") from error
    except Exception as error:  # the clients index into a reply without checking it
        raise ReplyError(f"malformed reply ({type(error).__name__})") from error


def by_deadline[Answer](request: Callable[[], Answer]) -> Answer:
    """Some of akshare's calls take no timeout, and that of `requests` does not end a reply that trickles in."""
    answer: Future[Answer] = Future()

    def wait_for_reply() -> None:
        try:
            answer.set_result(request())
        except Exception as error:
            answer.set_exception(error)

    Thread(target=wait_for_reply, daemon=True).start()
    return answer.result(DEADLINE_SECONDS)


def pause(seconds: float) -> None:
    time.sleep(seconds)


def get_text(url: str, **headers: str) -> str:
    headers["User-Agent"] = "Mozilla/5.0 (compatible; clusterpick)"
    reply = by_deadline(lambda: requests.get(url, headers=headers, timeout=TIMEOUT_SECONDS))
    if reply.status_code == 404:
        raise NotKnownError("not found (HTTP 404)")
    if reply.status_code != 200:
        raise OutageError(f"refused (HTTP {reply.status_code})")
    return reply.text
