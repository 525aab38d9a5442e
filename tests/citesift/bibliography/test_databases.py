"""Inference of the database from a file's content."""

import io
from zipfile import ZipFile

import pytest

from citesift.bibliography.readers import read_file
from tests.shared_data import DATA, needs_data

REAL_FILES = {
    "PubMed": ["pubmed.csv", "pubmed_medline_named.ris", "efetch_book.xml"],
    "MEDLINE": ["ovid_medline.ris"],
    "Embase": [
        *("embase.xlsx", "embase_com.ris", "embase_excel_semicolon.csv", "ovid_embase_tagged.cgi"),
        *("zotero.ris", "mendeley.ris", "rayyan.csv"),  # an Embase search, exported again
    ],
    "Scopus": ["scopus.csv", "scopus.ris"],
    "Web of Science": ["wos.ciw", "wos_bare_cr.ris", "wos_tab_utf16.txt"],
    "Cochrane CENTRAL": ["cochrane_central.ris", "../import-cases/real/cochrane.csv"],
    "Academic Search Premier": ["ebsco_cinahl.ris"],  # whatever the file is called
    "Lens": ["../import-cases/real/lens.csv", "../import-cases/real/lens.ris"],
    "OpenAlex": ["../import-cases/real/openalex.csv"],
    "SpringerLink": ["../import-cases/real/springer.csv"],
    "": ["citesource_no_ty.ris", "covidence.csv", "endnote.xml", "rayyan_decisions.ris"],
}


def build_ris(*tag_lines):
    return "".join(f"TY  - JOUR\nTI  - Tea\n{line}\nER  - \n" for line in tag_lines).encode()


def infer_database(content):
    return read_file(io.BytesIO(content), "embase.ris").database


@needs_data
@pytest.mark.parametrize("expected", REAL_FILES)
def test_real_exports_name_their_database_or_none(expected):
    for name in REAL_FILES[expected]:
        assert infer_database((DATA / "exports" / name).read_bytes()) == expected, name


@pytest.mark.parametrize(
    ("tag_lines", "expected"),
    [
        (["DB  - Scopus", "DB  - Scopus"], "Scopus"),
        (["DB  - Ovid MEDLINE(R) ALL", "DB  - MEDLINE"], "MEDLINE"),
        (["DB  - Medline\nUR  - https://www.embase.com/search/results?id=L1"], "Embase"),
        (["DB  - CINAHL Plus with Full Text", "DB  - ccm"], "CINAHL"),
        (["DB  - Scopus", "DB  - Embase"], ""),
        (["DB  - Scopus", "PY  - 2020"], ""),
        (["DB  - CINAHL, Embase"], ""),
        (["DB  - my library"], ""),
        (["UR  - https://pubmed.ncbi.nlm.nih.gov/1"], ""),
    ],
)
def test_a_database_is_named_only_if_every_record_shows_it(tag_lines, expected):
    assert infer_database(build_ris(*tag_lines)) == expected


@pytest.mark.parametrize("first", [b"PMID- 1\nTI  - Tea\n", b"Lens ID,Title\n1,Tea\n"])
def test_a_zip_of_two_databases_has_no_single_name(first):
    content = io.BytesIO()
    with ZipFile(content, "w") as archive:
        archive.writestr("first", first)
        archive.writestr("second", build_ris("DB  - Scopus"))
    assert infer_database(first)
    assert infer_database(content.getvalue()) == ""
