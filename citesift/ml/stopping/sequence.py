"""The input of every stopping rule."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class ScreeningSequence:
    draws: NDArray[np.bool_]  # the records served in order, oldest first; True is an include
    unread_count: int
    # Includes that were selected manually, read before a restart or imported from this same search.
    # They are no evidence about the unread records, but they count towards recall.
    known_include_count: int = 0
    # Records excluded manually since the draws began. They belonged to the sampled population and
    # were selected for being irrelevant, so omitting them would bias the test towards stopping.
    manual_exclude_count: int = 0

    @property
    def include_count(self) -> int:
        return self.known_include_count + int(np.count_nonzero(self.draws))

    def append_excludes(self, count: int) -> "ScreeningSequence":
        """Return the sequence after `count` more draws, all of them excludes."""
        draws = np.concatenate([self.draws, np.zeros(count, dtype=bool)])
        return replace(self, draws=draws, unread_count=self.unread_count - count)
