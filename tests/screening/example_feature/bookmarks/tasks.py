from citesift.bibliography.record import Record
from screening.imports.storage import publish_source, store_records
from screening.models import Source


def import_sample(context, source_id):
    source = Source.objects.get(pk=source_id)
    store_records(context, source, [Record(title="A sample record")], 0)
    publish_source(context, source)
