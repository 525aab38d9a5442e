from screening.models.citation import Citation, Pair, PairState
from screening.models.event import Event
from screening.models.export import Export
from screening.models.file_deletion import FileDeletion
from screening.models.label import (
    PASSING_OUTCOMES,
    SETTLED_OUTCOMES,
    VOTE_ORIGINS,
    Decision,
    Label,
    Origin,
    Outcome,
    Verdict,
    Vote,
)
from screening.models.ranking import Ranking
from screening.models.review import Review, Stage
from screening.models.source import FileDecisions, Source, SourceKind, SourceState
from screening.models.tally import Tally
from screening.models.team import Invitation, Membership, Role

__all__ = [
    "PASSING_OUTCOMES",
    "SETTLED_OUTCOMES",
    "VOTE_ORIGINS",
    "Citation",
    "Decision",
    "Event",
    "Export",
    "FileDecisions",
    "FileDeletion",
    "Invitation",
    "Label",
    "Membership",
    "Origin",
    "Outcome",
    "Pair",
    "PairState",
    "Ranking",
    "Review",
    "Role",
    "Source",
    "SourceKind",
    "SourceState",
    "Stage",
    "Tally",
    "Verdict",
    "Vote",
]
