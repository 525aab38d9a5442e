"""The queries of a decision, whose SQL is generated once and then reused.

The ORM takes far longer to generate these statements than the database takes to run them. Reusing
the SQL needs Django's private compiler, so the mechanism and all of its queries stay in this
module, and tests/screening/core/test_compiled_queries.py compares each with the ORM.
Use the ORM for every query that a decision does not make.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, Generic, NoReturn, ParamSpec, TypeVar

from django.db import connection
from django.db.models import (
    BigIntegerField,
    BinaryField,
    Exists,
    Expression,
    Model,
    OuterRef,
    Q,
    QuerySet,
    Subquery,
)
from django.db.models.functions import Substr
from django.db.models.lookups import IsNull
from django.db.models.query import ValuesListIterable

from screening.core.member_rows import filter_member_rankings, filter_own_votes
from screening.models import (
    PASSING_OUTCOMES,
    SETTLED_OUTCOMES,
    Citation,
    Decision,
    Event,
    Label,
    Membership,
    Outcome,
    Ranking,
    Review,
    Stage,
    Tally,
    Vote,
)
from screening.models.tally import ALL_VOTERS
from screening.registries.stages import STAGES

Arguments = ParamSpec("Arguments")
Instance = TypeVar("Instance", bound=Model)
Getter = Callable[[Sequence[Any]], int]  # extracts one SQL parameter from a call's arguments
Executor = Callable[[Sequence[Any]], list[tuple[Any, ...]]]

CLOSED_OUTCOMES = [*SETTLED_OUTCOMES, Outcome.CONFLICT]  # the record needs no further vote


# The mechanism.


class _Opaque:
    """Raises on each use of its value, which is unknown while the SQL is generated."""

    def reject_use(self, *operands: object) -> NoReturn:
        raise TypeError(
            "A compiled query can pass an id to the ORM, but cannot test, compare, convert, "
            "iterate or calculate with it. Do that in the caller, and pass the result."
        )

    __bool__ = __hash__ = __str__ = __format__ = __int__ = __index__ = __float__ = reject_use
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = reject_use
    __len__ = __iter__ = __contains__ = __getitem__ = reject_use
    __add__ = __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __pow__ = reject_use
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rfloordiv__ = __rmod__ = reject_use
    __rpow__ = __neg__ = __invert__ = __and__ = __or__ = __rand__ = __ror__ = reject_use


class _Parameters(Expression):
    """A resolved placeholder. Its getters take the position of values in the parameter list."""

    output_field = BigIntegerField()

    def __init__(self, sql: str, getters: tuple[Getter, ...]) -> None:
        super().__init__()
        self.sql, self.getters = sql, getters

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        return self.sql, self.getters


class _Placeholder(_Opaque, Expression):
    """Replaces an integer argument, or a list of integers on the right side of `__in`."""

    def __init__(self, sql: str, *getters: Getter) -> None:
        super().__init__()
        self.parameters = _Parameters(sql, getters)

    def resolve_expression(self, *arguments: Any, **options: Any) -> Any:
        return self.parameters


class _MemberPlaceholder(_Opaque):
    """Replaces a Membership. It has only ids, so that no other value enters the reused SQL."""

    def __init__(self, index: int) -> None:
        self.pk = _Placeholder("%s", lambda arguments: arguments[index].pk)
        self.user_id = _Placeholder("%s", lambda arguments: arguments[index].user_id)
        self.review_id = _Placeholder("%s", lambda arguments: arguments[index].review_id)


def _get_shape(argument: object) -> tuple[type, Hashable]:
    """Return the properties of `argument` that the SQL depends on."""
    if type(argument) is int or type(argument) is Membership:
        return type(argument), None
    if type(argument) is list and all(type(item) is int for item in argument):
        if not argument:
            raise ValueError("A compiled query cannot take an empty list.")
        return list, 1 << (len(argument) - 1).bit_length()  # a power of two keeps shapes few
    if type(argument) is bool or (isinstance(argument, str) and argument in STAGES):
        return object, argument
    raise TypeError(
        "A compiled query takes a Membership, an int, a list of ints, a bool or a stage name, "
        f"not {argument!r}."
    )


def _create_placeholder(index: int, kind: type, detail: Any) -> object:
    def create_item_getter(position: int) -> Getter:
        # The last item is repeated up to the padded length.
        return lambda arguments: arguments[index][min(position, len(arguments[index]) - 1)]

    if kind is int:
        return _Placeholder("%s", lambda arguments: arguments[index])
    if kind is list:
        sql = f"({', '.join(['%s'] * detail)})"
        return _Placeholder(sql, *map(create_item_getter, range(detail)))
    return _MemberPlaceholder(index) if kind is Membership else detail


def _create_executor(queryset: QuerySet) -> Executor:
    if queryset._iterable_class is not ValuesListIterable:
        raise TypeError("A compiled query must end in values_list(), without `flat` or `named`.")
    compiler: Any = queryset.query.get_compiler(queryset.db)
    sql, parameters = compiler.as_sql()
    converters = compiler.get_converters([column for column, *_ in compiler.select])

    def execute_sql(arguments: Sequence[Any]) -> list[tuple[Any, ...]]:
        values = [value(arguments) if callable(value) else value for value in parameters]
        with connection.cursor() as cursor:
            cursor.execute(sql, values)
            return list(map(tuple, compiler.apply_converters(cursor.fetchall(), converters)))

    return execute_sql


class CompiledQuery(Generic[Arguments]):
    """Decorates a function that returns a `values_list` queryset. A call returns its rows.

    `build_queryset` runs once for each combination of stage names, booleans and padded list
    lengths, with placeholders for the other arguments. It must read no other changing state.
    """

    def __init__(self, build_queryset: Callable[Arguments, QuerySet]) -> None:
        self.build_queryset = build_queryset
        self.executors: dict[Hashable, Executor] = {}

    def __call__(self, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> list[Any]:
        if keywords:
            raise TypeError(f"A compiled query takes no keyword arguments: {', '.join(keywords)}.")
        shapes = tuple(map(_get_shape, arguments))
        if shapes not in self.executors:
            placeholders = [
                _create_placeholder(index, *shape) for index, shape in enumerate(shapes)
            ]
            queryset = self.build_queryset(*placeholders)  # type: ignore[call-arg, arg-type]
            self.executors[shapes] = _create_executor(queryset)
        return self.executors[shapes](arguments)


def _list_columns(model: type[Model], prefix: str = "") -> list[str]:
    return [prefix + field.attname for field in model._meta.concrete_fields]


def build_instance(model: type[Instance], values: Sequence[Any]) -> Instance:
    """Return an instance of `model` from the values of all its columns, in field order."""
    return model.from_db(connection.alias, _list_columns(model), values)


# Access and locking.


@CompiledQuery
def list_membership_with_review(user_id: int, review_id: int) -> QuerySet:
    """Select the columns of Membership, and then those of Review."""
    memberships = Membership.objects.filter(user=user_id, review=review_id)
    return memberships.values_list(*_list_columns(Membership), *_list_columns(Review, "review__"))


@CompiledQuery
def lock_review_row(review_id: int) -> QuerySet:
    """Select the columns of Review, and lock the row until the transaction ends."""
    reviews = Review.objects.select_for_update(no_key=True).filter(pk=review_id)
    return reviews.values_list(*_list_columns(Review))


# Saving a label.

GROUP_COLUMNS = [
    *("pk", "review", "duplicate_of", "in_pilot", "pilot_vote_count"),
    *("source__state", "source__kind"),
]
GROUP_COLUMN_COUNT = len(GROUP_COLUMNS)


@CompiledQuery
def list_group_rows(citation_id: int) -> QuerySet:
    """Select the citation and its duplicates, with a row for each of their labels, oldest first.

    GROUP_COLUMNS are followed by those of Label, which are None for a citation without labels.
    """
    copies = Citation.objects.filter(Q(pk=citation_id) | Q(duplicate_of=citation_id))
    return copies.order_by("labels__id").values_list(
        *GROUP_COLUMNS, *_list_columns(Label, "labels__")
    )


@CompiledQuery
def list_archive_times(member: Membership) -> QuerySet:
    """Select the times at which `member` downloaded or opened an archive, which has every vote."""
    events = Event.objects.filter(review=member.review_id, kind="archive", actor=member.user_id)
    return events.values_list("created_at")


@CompiledQuery
def list_decisions_with_votes(citation_ids: list[int]) -> QuerySet:
    """Select each decision, with a row for each vote on its citation at any stage."""
    return Decision.objects.filter(citation__in=citation_ids).values_list(
        *("pk", "review", "stage", "outcome"),
        *("citation__votes__stage", "citation__votes__reviewer", "citation__votes__verdict"),
    )


# Choosing the next citation.


def _build_not_exists(rows: QuerySet) -> IsNull:
    """Return a NOT EXISTS condition that is evaluated by an index lookup for each outer row.

    PostgreSQL would plan `~Exists` as a join, which takes seconds with stale statistics.
    """
    return IsNull(Subquery(rows.values("pk")[:1]), True)


def _filter_open_citations(member: Membership, stage: str) -> QuerySet[Citation]:
    """Return the citations, of any review, that need a vote at `stage` and lack `member`'s."""
    decisions = Decision.objects.filter(citation=OuterRef("pk"))
    citations = Citation.objects.filter_pool().filter(
        _build_not_exists(decisions.filter(stage=stage, outcome__in=CLOSED_OUTCOMES)),
        _build_not_exists(filter_own_votes(member).filter(citation=OuterRef("pk"), stage=stage)),
    )
    if previous_stage := STAGES[stage].previous:
        passed = Decision.objects.filter(
            review=member.review_id, stage=previous_stage, outcome__in=PASSING_OUTCOMES
        )
        return citations.filter(pk__in=passed.values("citation"))
    return citations


def _filter_awaiting_vote(member: Membership, stage: str) -> QuerySet[Decision]:
    """Return the decisions of the half-screened records that lack `member`'s vote."""
    own_votes = filter_own_votes(member).filter(citation=OuterRef("citation"), stage=stage)
    decisions = Decision.objects.filter(review=member.review_id, stage=stage)
    return decisions.filter(_build_not_exists(own_votes), outcome=Outcome.WAITING)


@CompiledQuery
def list_open_ids(member: Membership, stage: str, citation_ids: list[int]) -> QuerySet:
    return _filter_open_citations(member, stage).filter(pk__in=citation_ids).values_list("pk")


@CompiledQuery
def list_awaiting_ids(member: Membership, stage: str, citation_ids: list[int]) -> QuerySet:
    decisions = _filter_awaiting_vote(member, stage).filter(citation__in=citation_ids)
    return decisions.values_list("citation")


@CompiledQuery
def list_first_pilot_id(member: Membership) -> QuerySet:
    """Select the lowest open id of the pilot. A ranking's order would differ between members."""
    pilot = Citation.objects.filter(review=member.review_id, in_pilot=True)
    citations = _filter_open_citations(member, Stage.ABSTRACT).filter(pk__in=pilot.values("pk"))
    return citations.order_by("pk").values_list("pk")[:1]


@CompiledQuery
def list_lowest_open_id(
    member: Membership, stage: str, only_awaiting: bool, after_id: int, excluded_ids: list[int]
) -> QuerySet:
    if only_awaiting:
        decisions = _filter_awaiting_vote(member, stage)
        decisions = decisions.filter(~Q(citation__in=excluded_ids), citation__gt=after_id)
        return decisions.order_by("citation").values_list("citation")[:1]
    citations = _filter_open_citations(member, stage)
    citations = citations.filter(~Q(pk__in=excluded_ids), pk__gt=after_id)
    if stage == Stage.ABSTRACT:  # later stages are limited to the review by its decisions
        citations = citations.filter(review=member.review_id)
    return citations.order_by("pk").values_list("pk")[:1]


@CompiledQuery
def list_colleague_assignments(member: Membership, stage: str) -> QuerySet:
    """Select the citation id and expiry time of each colleague's assignment without their vote.

    The third column is true if the citation has no decision, and so no vote at all.
    """
    record = {"citation": OuterRef("holding"), "stage": stage}
    votes = Vote.objects.filter(**record, reviewer=OuterRef("user"), voted_at__isnull=False)
    colleagues = Membership.objects.filter(~Q(pk=member.pk), review=member.review_id)
    assigned = colleagues.filter(
        _build_not_exists(votes), holding__isnull=False, holding_stage=stage
    )
    lacks_votes = _build_not_exists(Decision.objects.filter(**record))
    return assigned.values_list("holding", "held_until", lacks_votes)


@CompiledQuery
def read_queue_bytes(member: Membership, start: int, length: int) -> QuerySet:
    """Select `length` bytes of the member's packed queue, from the 1-based offset `start`."""
    chunk = Substr("queue", start, length, output_field=BinaryField())
    ranking_id = filter_member_rankings(member).values("pk")[:1]
    return Ranking.objects.filter(pk=ranking_id).values_list(chunk)


# Rendering the card.


@CompiledQuery
def list_card_citation(member: Membership, stage: str, citation_id: int) -> QuerySet:
    """Select the columns of Citation, and then whether the member has a Vote row on it."""
    votes = Vote.objects.filter(citation=OuterRef("pk"), stage=stage, reviewer=member.user_id)
    return Citation.objects.filter(pk=citation_id).values_list(
        *_list_columns(Citation), Exists(votes)
    )


@CompiledQuery
def list_last_vote(member: Membership, stage: str) -> QuerySet:
    votes = filter_own_votes(member).filter(review=member.review_id, stage=stage)
    columns = ["citation", "verdict", "reason", "voted_at", "citation__title"]
    return votes.order_by("-voted_at").values_list(*columns)[:1]


@CompiledQuery
def list_counters(member: Membership) -> QuerySet:
    """Select the review's counters for all voters, and those for `member`."""
    voters = Q(voter=ALL_VOTERS) | Q(voter=member.user_id)
    counters = Tally.objects.filter(voters, review=member.review_id)
    return counters.values_list("voter", "stage", "outcome", "number")
