"""Builds small files that expand without bound in a parser."""

import gzip
import io
import zipfile

ODS_TYPE = "application/vnd.oasis.opendocument.spreadsheet"
ODS_NAMESPACES = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for name in ("office", "table", "text")
)
XLSX_NAMESPACE = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def build_zip(entries):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in entries.items():
            archive.writestr(name, text)
    return content.getvalue()


def build_ods_row(text, *, row_count=1, column_count=1, skipped_columns=0):
    gap = f'<table:table-cell table:number-columns-repeated="{skipped_columns}"/>'
    cell = (
        f'<table:table-cell office:value-type="string" table:number-columns-repeated='
        f'"{column_count}"><text:p>{text}</text:p></table:table-cell>'
    )
    cells = (gap if skipped_columns else "") + (cell if text else "<table:table-cell/>")
    return f'<table:table-row table:number-rows-repeated="{row_count}">{cells}</table:table-row>'


def build_ods(*rows):
    table = f'<table:table table:name="S">{build_ods_row("title")}{"".join(rows)}</table:table>'
    content = (
        f"<office:document-content {ODS_NAMESPACES}><office:body><office:spreadsheet>{table}"
        "</office:spreadsheet></office:body></office:document-content>"
    )
    return build_zip(
        {"mimetype": ODS_TYPE, "META-INF/manifest.xml": "<m/>", "content.xml": content}
    )


def build_repeated_ods():
    return build_ods(build_ods_row("x" * 5000, row_count=1_000_000, column_count=50))


def build_sparse_ods():
    return build_ods(build_ods_row("", row_count=1_000_000), build_ods_row("x", skipped_columns=90))


def build_shared_string_xlsx(length, row_count):
    """Return a workbook whose `row_count` titles all refer to one string of `length`."""
    rows = '<row><c t="s"><v>0</v></c></row>' + '<row><c t="s"><v>1</v></c></row>' * row_count
    return build_zip(
        {
            "_rels/.rels": f'<Relationships><Relationship Id="r" Target="xl/workbook.xml" '
            f'Type="{RELATIONSHIPS}/officeDocument"/></Relationships>',
            "xl/workbook.xml": f'<workbook {XLSX_NAMESPACE} xmlns:r="{RELATIONSHIPS}"><sheets>'
            '<sheet name="S" sheetId="1" r:id="s"/></sheets></workbook>',
            "xl/_rels/workbook.xml.rels": f'<Relationships><Relationship Id="s" '
            f'Type="{RELATIONSHIPS}/worksheet" Target="worksheets/sheet1.xml"/></Relationships>',
            "xl/sharedStrings.xml": f"<sst {XLSX_NAMESPACE}><si><t>title</t></si>"
            f"<si><t>{'x' * length}</t></si></sst>",
            "xl/worksheets/sheet1.xml": f"<worksheet {XLSX_NAMESPACE}><sheetData>{rows}"
            "</sheetData></worksheet>",
        }
    )


def build_long_line(megabytes):
    """Return a gzip of a CSV file whose second line has that size."""
    return gzip.compress(b"title\n") + gzip.compress(b"ab " * (2**20 // 3)) * megabytes


def build_deep_json():
    return b'{"protocolSection": ' + b"[" * 200_000
