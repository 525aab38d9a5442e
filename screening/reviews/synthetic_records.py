"""Generates synthetic records for the example review and for tests. No study or author is real."""

from random import Random

from citesift.bibliography.record import Record

DESCRIPTION = {
    "title": "Example: exercise to prevent falls (invented records)",
    "question": "Do exercise programmes prevent falls in older adults who live at home?",
    "inclusion_criteria": "Randomised controlled trials\nAdults aged 65 or over\n"
    "An exercise programme\nFalls as an outcome",
    "exclusion_criteria": "Observational studies\nChildren or athletes\nDrugs or surgery alone",
}
INCLUDE_TERMS = "randomi*, falls, older, exercise"
EXCLUDE_TERMS = "cohort, cross-sectional, children, athletes"

# For each element of a study: the phrases that meet the criteria, and those that do not.
PHRASES_BY_ELEMENT = {
    "design": (
        ["randomised controlled trial", "cluster-randomised trial", "pragmatic randomised trial"],
        ["prospective cohort study", "cross-sectional survey", "case-control study", "case series"],
    ),
    "people": (
        ["older adults", "community-dwelling older women", "people aged 70 or over"],
        ["children", "young athletes", "office workers", "pregnant women", "hospital nurses"],
    ),
    "treatment": (
        ["balance exercise", "tai chi", "strength training", "a home exercise programme"],
        ["vitamin D", "cataract surgery", "a text-message reminder", "statin therapy", "a diet"],
    ),
    "outcome": (
        ["falls", "injurious falls", "the rate of falls"],
        ["blood pressure", "sleep quality", "back pain", "sick leave", "anxiety", "body weight"],
    ),
}
TITLE_TEMPLATES = [
    "Effect of {treatment} on {outcome} in {people}: a {design}",
    "{treatment} and {outcome} among {people}",
    "Does {treatment} change {outcome}? A {design} of {people}",
]
SETTINGS = ["rural clinics", "a coastal town", "two cities", "primary care", "an island district"]
FINDINGS = ["a clear improvement", "a small improvement", "no difference", "an uncertain effect"]
ABSTRACT_TEMPLATE = """\
BACKGROUND: Little is known about how {treatment} affects {outcome} in {people}.
METHODS: In this {design} in {setting}, we enrolled {size} {people} and compared {treatment} \
with usual care. The main outcome was {outcome} after {months} months.
RESULTS: Follow-up was complete for {complete}% of participants. We found {finding} in {outcome}, \
and {events} minor adverse events were reported.
CONCLUSIONS: Among {people}, {treatment} led to {finding}. This record is invented."""


def generate_records(
    record_count: int, *, seed: int = 0, include_fraction: float = 0.1
) -> list[Record]:
    """Return distinct labelled records, of which about `include_fraction` are includes."""
    random = Random(seed)
    return [
        _generate_record(random, record_number, random.random() < include_fraction)
        for record_number in range(1, record_count + 1)
    ]


def _generate_record(random: Random, record_number: int, is_included: bool) -> Record:
    failing_elements = (
        [] if is_included else random.sample(list(PHRASES_BY_ELEMENT), random.randint(2, 4))
    )
    phrases = {
        element: random.choice(choices[element in failing_elements])
        for element, choices in PHRASES_BY_ELEMENT.items()
    }
    title = random.choice(TITLE_TEMPLATES).format(**phrases)
    return Record(
        id=str(record_number),
        title=f"{title[0].upper()}{title[1:]} (invented study {record_number})",
        abstract=ABSTRACT_TEMPLATE.format(
            **phrases,
            setting=random.choice(SETTINGS),
            finding=random.choice(FINDINGS),
            size=random.randint(40, 2000),
            months=random.choice([3, 6, 12, 24]),
            complete=random.randint(70, 99),
            events=random.randint(2, 30),
        ),
        authors=f"Invented Study Group {record_number}",
        year=random.randint(2000, 2025),
        journal="Journal of Invented Examples",
        label="include" if is_included else "exclude",
    )
