from django.core.files.base import ContentFile

from citesift.accounts.models import User
from citesift.bibliography.exports import EXPORTS
from screening.imports.actions import upload_files
from screening.models import Source
from screening.reviews import synthetic_records as example
from screening.reviews.actions import create_review

COLUMNS = ["title", "abstract", "authors", "year", "journal"]


def create_example_review(*, owner: User) -> Source:
    member = create_review(owner=owner, is_example=True, **example.DESCRIPTION)
    member.include_terms, member.exclude_terms = example.INCLUDE_TERMS, example.EXCLUDE_TERMS
    member.save()
    rows = [[getattr(record, name) for name in COLUMNS] for record in example.generate_records(300)]
    file = ContentFile(b"".join(EXPORTS["csv"].write(COLUMNS, rows)), name="invented-records.csv")
    return upload_files(member=member, files=[file], database="Invented records")[0]
