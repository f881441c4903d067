"""Weights from the Hugging Face hub, downloaded once and then used with no network."""

import errno
import re
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from vit.errors import VitError
from vit.weights import folder as files

if TYPE_CHECKING:
    from huggingface_hub.errors import HfHubHTTPError

type ConfigCheck = Callable[[Path], None]
type _Fetch = Callable[..., Path | None]  # the first of the given file names that the repository has, or None

_REPOSITORY = r"(?P<repository>\w[\w.-]*/\w[\w.-]*)"
_ID = re.compile(rf"(hf[-_]hub:|hf://)?{_REPOSITORY}(@(?P<revision>\w[\w.-]*(/\w[\w.-]*)*))?")
_URL = re.compile(
    rf"(https?://)?(www\.)?(huggingface|hf)\.co/{_REPOSITORY}"
    r"(/(tree|blob|resolve)/(?P<revision>[^/?#]+)(/(?P<file>[^/?#]+))?)?/?([?#].*)?"
)
_RETRY_DELAYS = (1, 2, 4)  # seconds


class _CacheMiss(Exception):
    """The cache has neither the file nor a record that the repository lacks it."""


def parse_hub_id(name: str) -> str | None:
    """Return `owner/name` or `owner/name@revision` for an id, a prefixed id or a URL, and None for other text."""
    if (url := _URL.fullmatch(name)) and url["file"] in (None, files.MODEL_CARD, *files.MODEL_FILES):
        name = f"{url['repository']}@{unquote(url['revision'] or 'main')}"
    if not (match := _ID.fullmatch(name)):
        return None
    return match["repository"] + ("" if match["revision"] in (None, "main") else f"@{match['revision']}")


def snapshot(hub_id: str, *, tokenizer: bool = False, check_config: ConfigCheck | None = None) -> Path:
    """Return the directory of a model in the hub cache, after downloading the files that the cache lacks.

    Args:
        hub_id: A result of `parse_hub_id`.
        tokenizer: Also require the tokenizer of a model that has a text tower.
        check_config: Called with the config file before the weights are downloaded. It raises to refuse the model.
    """
    repository, _, revision = hub_id.partition("@")
    fetch_cached = partial(_fetch_cached, repository, revision or "main")
    with suppress(_CacheMiss):
        if directory := _fetch_model(fetch_cached, files.iterate_configs(fetch_cached), tokenizer):
            return directory
    try:
        directory = _download_model(repository, revision or "main", check_config)
    except VitError:
        raise
    except Exception as error:  # the hub passes on its HTTP client's errors, which share no base
        # open_clip does not request config.json, so a cache that it filled has no record of that file.
        with suppress(_CacheMiss):
            configs = filter(None, [fetch_cached(files.OPEN_CLIP_CONFIG)])
            if directory := _fetch_model(fetch_cached, configs, tokenizer):
                return directory
        raise VitError(_describe_error(hub_id, error)) from error
    if directory is None:
        raise VitError(f"{hub_id} has no weights in the format of vit, timm, transformers or open_clip. Check the name")
    return directory


def _fetch_model(fetch: _Fetch, configs: Iterable[Path], tokenizer: bool) -> Path | None:
    """Fetch the files of the first config that has weights. The cache and the hub both go through this selection."""
    for config in configs:
        if not (weights := fetch(*files.LAYOUTS[config.name])):
            continue
        with suppress(ValueError, KeyError, TypeError, AttributeError):  # loading reports a damaged index
            for shard in files.shards(weights):
                if not shard.is_file():
                    fetch(shard.name)
        settings = files.read_json_or_empty(config)
        if files.needs_processor(settings):
            fetch(*files.PROCESSORS)
        if tokenizer and files.has_two_towers(settings):
            fetch(files.TOKENIZER_CONFIG)
            if not fetch(files.TOKENIZER):
                for name in files.BPE_FILES:
                    fetch(name)
        return config.parent
    return None


def _fetch_cached(repository: str, revision: str, *names: str) -> Path | None:
    """Read the hub cache's documented layout directly, which saves the import of an HTTP client."""
    from huggingface_hub.constants import HF_HUB_CACHE

    root = Path(HF_HUB_CACHE, "models--" + repository.replace("/", "--"))
    reference = root / "refs" / revision
    commit = reference.read_text().strip() if reference.is_file() else revision
    for name in names:
        if (path := root / "snapshots" / commit / name).is_file():
            return path
    if all((root / ".no_exist" / commit / name).exists() for name in names):
        return None
    raise _CacheMiss


def _download_model(repository: str, revision: str, check_config: ConfigCheck | None) -> Path | None:
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url
    from huggingface_hub.errors import HfHubHTTPError

    def fetch(*names: str, dry_run: bool = False) -> Path | None:
        for name in names:
            download = partial(hf_hub_download, repository, name, revision=revision, dry_run=dry_run)
            try:
                result = _retry_server_errors(download)
            except Exception as error:
                if not _is_missing_file(error):
                    raise
            else:
                return Path(result if isinstance(result, str) else result.local_path)
        return None

    # Fail at once if the hub is unreachable; a download would retry for half a minute. Any HTTP status will do.
    with suppress(HfHubHTTPError):
        get_hf_file_metadata(
            hf_hub_url(repository, files.CONFIG, revision=revision), timeout=constants.HF_HUB_ETAG_TIMEOUT
        )
    for config in files.iterate_configs(fetch):
        if fetch(*files.LAYOUTS[config.name], dry_run=True):
            needs_processor = files.needs_processor(files.read_json_or_empty(config))
            for name in (files.MODEL_CARD, *(files.PROCESSORS if needs_processor else ())):
                fetch(name)
            if check_config:
                check_config(config)
            return _fetch_model(fetch, [config], tokenizer=True)
    return None


def _retry_server_errors[Result](request: Callable[[], Result]) -> Result:
    """huggingface_hub retries a 5xx status on its HEAD request, but not on the GET request that follows."""
    from huggingface_hub.errors import HfHubHTTPError

    for delay in _RETRY_DELAYS:
        try:
            return request()
        except HfHubHTTPError as error:
            if error.response.status_code < 500:
                raise
            time.sleep(delay)
    return request()


def _find_http_error(error: Exception) -> "HfHubHTTPError | None":
    """Most HTTP errors arrive as the cause of a LocalEntryNotFoundError, whose message blames the connection."""
    from huggingface_hub.errors import HfHubHTTPError

    return next((cause for cause in (error, error.__cause__) if isinstance(cause, HfHubHTTPError)), None)


def _is_missing_file(error: Exception) -> bool:
    """Go by the status, because a mirror may omit the header from which RemoteEntryNotFoundError is raised."""
    from huggingface_hub.errors import RepositoryNotFoundError, RevisionNotFoundError

    if (http_error := _find_http_error(error)) is None or http_error.response.status_code != 404:
        return False
    return not isinstance(http_error, RepositoryNotFoundError | RevisionNotFoundError)


def _describe_error(hub_id: str, error: Exception) -> str:
    from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError, RevisionNotFoundError

    repository, _, revision = hub_id.partition("@")
    http_error = _find_http_error(error)
    if isinstance(http_error, GatedRepoError):
        return (
            f"{repository} is gated, and you have no access yet. "
            f"Accept its terms at https://huggingface.co/{repository}, then run `hf auth login` or set HF_TOKEN"
        )
    if isinstance(http_error, RepositoryNotFoundError):
        return (
            f"{repository} is neither a local folder nor a public model on the Hugging Face hub. "
            "Check the name; for access to a private model, run `hf auth login` or set HF_TOKEN"
        )
    if isinstance(http_error, RevisionNotFoundError):
        return f"{repository} has no branch, tag or commit {revision or 'main'!r}"
    if http_error:
        if (status := http_error.response.status_code) in (401, 403):
            return (
                f"the Hugging Face hub denied access to {repository} (HTTP {status}). "
                "Check your token with `hf auth whoami`, and that your proxy or mirror allows this model"
            )
        return f"the Hugging Face hub answered HTTP {status} for {hub_id}. Try again later"
    if getattr(error, "errno", None) in (errno.ENOSPC, errno.EROFS, errno.EACCES):
        return f"{repository} cannot be stored ({error}): set HF_HOME to another folder"
    return (
        f"{hub_id} is not a local folder and could not be downloaded from the Hugging Face hub. "
        f"Check the name and the connection ({(str(error).strip() or repr(error)).splitlines()[0]})"
    )
