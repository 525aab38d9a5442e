"""Keeps each review's features in a memory-mapped file, which can be deleted at any time."""

import logging
import threading
import time
import zlib
from contextlib import nullcontext, suppress
from datetime import timedelta
from pathlib import Path
from uuid import UUID

from django.conf import settings

import citesift.ml.ranking
from citesift.array_files import map_arrays, write_arrays
from citesift.ml.pretrained import SHIPPED_PARAMETERS_PATH
from screening.models import Review
from screening.ranking.tasks import features
from screening.ranking.tasks.features import ReviewFeatures, build_features

UNUSED_FILE_RETENTION = timedelta(days=30)
PARTIAL_FILE_RETENTION = timedelta(hours=1)
# Building takes 13 kB of memory a citation, so a worker builds one pool of this size at a time.
LARGE_POOL_SIZE = 100_000
# An upgrade that changes how features are computed changes every file's name.
SOURCE_PATHS = [
    *sorted(Path(citesift.ml.ranking.__file__).parent.glob("*.py")),
    Path(features.__file__),
    SHIPPED_PARAMETERS_PATH,
]
CODE_CHECKSUM = zlib.crc32(b"".join(path.read_bytes() for path in SOURCE_PATHS))

log = logging.getLogger(__name__)
_large_build_lock = threading.Lock()


def get_cache_directory() -> Path:
    return settings.DATA_DIR / "cache" / "features"


def get_cache_path(review_id: int, text_version: UUID) -> Path:
    return get_cache_directory() / f"{review_id}-{text_version.hex}-{CODE_CHECKSUM:08x}.features"


def get_review_features(review: Review) -> ReviewFeatures:
    """Map the review's file, after building it if it is missing or truncated."""
    path = get_cache_path(review.pk, review.text_version)
    with suppress(OSError, ValueError):
        return map_features(path)
    with _large_build_lock if review.pool_size >= LARGE_POOL_SIZE else nullcontext():
        built_features = build_features(review)
    try:
        prune_feature_cache()
        path.parent.mkdir(parents=True, exist_ok=True)
        write_arrays(path, built_features.dump_arrays())
        return map_features(path)
    except OSError as error:
        log.warning("The features of review %s stay in memory: %s", review.pk, error)
        return built_features


def map_features(path: Path) -> ReviewFeatures:
    mapped_features = ReviewFeatures.load_arrays(map_arrays(path))
    path.touch()
    return mapped_features


def prune_feature_cache() -> None:
    """Delete the files of deleted reviews and of outdated texts, and those long unused."""
    paths = list(get_cache_directory().glob("*"))  # first, so that no file is newer than the rows
    current_paths = {
        get_cache_path(*row) for row in Review.objects.values_list("pk", "text_version")
    }
    for path in paths:
        retention = UNUSED_FILE_RETENTION if path in current_paths else timedelta()
        if path.suffix == ".part":
            retention = PARTIAL_FILE_RETENTION
        with suppress(OSError):  # Windows cannot delete a mapped file, so a later call does
            if time.time() - path.stat().st_mtime >= retention.total_seconds():
                path.unlink()
