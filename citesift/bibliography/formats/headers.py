"""The headers that name each record field in a table."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

EXTRA, IGNORED, SOURCE_LINE = "other", "ignore", "source"

# What a column can be mapped to, with its label. An import's options store the keys.
COLUMN_FIELDS = {
    "title": "Title",
    "abstract": "Abstract",
    "authors": "Authors",
    "year": "Year",
    "journal": "Journal or book",
    SOURCE_LINE: "Journal, with any volume and pages",
    "volume": "Volume",
    "issue": "Issue",
    "pages": "Pages",
    "first_page": "First page",
    "last_page": "Last page",
    "doi": "DOI",
    "pmid": "PMID",
    "pmcid": "PMCID",
    "nct_id": "NCT number of a registration",
    "registry_ids": "Registry numbers",
    "accession_number": "Accession number",
    "id": "The file’s own id",
    "url": "Link",
    "keywords": "Keywords",
    "publication_types": "Publication types",
    "reference_type": "Reference type",
    "language": "Language",
    "issn": "ISSN",
    "isbn": "ISBN",
    "publisher": "Publisher",
    "notes": "Notes",
    "label": "Title and abstract decision",
    "reason": "Reason for that decision",
    "full_text_label": "Full-text decision",
    "full_text_reason": "Reason for the full-text decision",
    "extra_fields": "Other fields, as CiteSift exports them",
    EXTRA: "Keep under other fields",
    IGNORED: "Leave out",
}
# Each field's headers, as `normalize_header` returns them, in order of preference.
_HEADERS = {
    "id": "id recordid key refid covidence referenceid",
    "title": "title articletitle primarytitle titleprimary documenttitle studytitle brieftitle "
    "papertitle itemtitle publictitle titles ti t1 titel titre título titulo titolo название "
    "заголовок",
    "abstract": "abstract abstractnote abstracttext abstracts ab n2 notesabstract briefsummary "
    "summary résumé resumen resumo zusammenfassung аннотация",
    "authors": "authors author authornames authorfullnames authorsprimary primaryauthors "
    "authorshipsauthordisplayname authorshipsrawauthorname authorstring firstauthors au a1 "
    "autoren auteurs autores авторы contributors",
    "year": "year publicationyear publishedyear pubyear yearpublished yearofpublication py y1 yr "
    "jahr année año ano год publicationdate pubdate dateofpublication datepublished date "
    "firstposted startdate",
    "journal": "journal sourcetitle sourcetitleanthologytitle journalbook publicationtitle "
    "journalname journaltitle periodicalfull primarylocationsourcedisplayname "
    "hostvenuedisplayname primarylocationdisplayname containertitle secondarytitle publication "
    "pubtitle so t2 jo jf zeitschrift revue revista журнал",
    SOURCE_LINE: "source citation",
    "volume": "volume journalvolume bibliovolume volumenumber vol vl",
    "issue": "issue journalissue biblioissue issuenumber number is",
    "pages": "pages pagerange pagination",
    "first_page": "pagestart firstpage startpage bibliofirstpage bp sp",
    "last_page": "pageend lastpage endpage bibliolastpage otherpages ep",
    "doi": "doi itemdoi idsdoi di do doilink doiurl digitalobjectidentifier",
    "pmid": "pmid pubmedid medlinepmid idspmid pm",
    "nct_id": "nctid nctnumber",
    "url": "url link studyurl documenturl articleurl embaselink webaddress "
    "primarylocationlandingpageurl externalurl dimensionsurl plink links ur",
    "keywords": "keywords authorkeywords indexkeywords keywordsplus meshterms mesh manualtags "
    "emtreemedicalindexterms emtreedrugindexterms emtreemedicalindextermsmajorfocus "
    "emtreedrugindextermsmajorfocus keywordsdisplayname conditions de kw",
    "publication_types": "publicationtypes documenttype publicationtype itemtype contenttype "
    "doctypes dt",
    "notes": "notes note personalnotes n1",
    "reference_type": "referencetype typeofreference reftype",
    "language": "language languageoforiginaldocument articlelanguage la",
    "issn": "issn issns eissn issnisbn isbnissn primarylocationsourceissn "
    "primarylocationsourceissnl sn",
    "isbn": "isbn isbns",
    "publisher": "publisher bookpublisher primarylocationsourcehostorganizationname pb",
    "pmcid": "pmcid idspmcid pmc",
    "accession_number": "accessionnumber centralid utuniquewosid eid pui embaseaccessionid lensid "
    "publicationid an",
    "registry_ids": "registryids clinicaltrialnumbers ctgovid ictrpid trialregistration",
    "extra_fields": "extrafields",
    "reason": "reason exclusionreason reasonforexclusion",
    "full_text_label": "fulltextdecision",
    "full_text_reason": "fulltextreason",
    "label": "asreviewlabel label decision finalincluded labelincluded included include "
    "includedlabel includedfinal finaldecision screeningdecision relevant labelabstract "
    "labelabstractscreening abstrackrdecision",
}

HeaderMap = dict[str, tuple[str, int]]  # a normalised header's field, and its rank in that field


def normalize_header(header: str) -> str:
    return re.sub(r"[\W_]", "", header.lower())


def _build_header_map(headers_by_field: dict[str, str], first_rank: int) -> HeaderMap:
    return {
        header: (field_name, rank)
        for field_name, headers in headers_by_field.items()
        for rank, header in enumerate(headers.split(), first_rank)
    }


_COMMON_HEADERS = _build_header_map(_HEADERS, 0)


def get_common_field(header: str) -> str:
    """Return the field that `header` names in any database's table, or ""."""
    if len(header) >= 100:
        return ""
    return _COMMON_HEADERS.get(normalize_header(header), ("", 0))[0]


@dataclass(frozen=True)
class TableProfile:
    """The headers that have a meaning of their own in one database's tables."""

    signatures: tuple[str, ...] = ()  # each lists headers that together identify the database
    headers: dict[str, str] = field(default_factory=dict)  # they outrank the common headers

    def build_header_map(self) -> HeaderMap:
        return _COMMON_HEADERS | _build_header_map(self.headers, -100)


OWN_EXPORT = TableProfile(
    ("citesiftid", "extrafields referencetype"),
    # They describe the review that exported the file, and would contradict the next export.
    {IGNORED: "rank score myvote source citesiftid stage stagedecision stagereason duplicateof"},
)
OVID_TABLE = TableProfile(
    ("orn ti", "vn ti", "ui ti so"),
    {
        SOURCE_LINE: "so",
        "authors": "fa",
        "journal": "jn",
        "volume": "vo",
        "issue": "ip",
        "pages": "pg",
        "issn": "is",
        "isbn": "ib",
        "language": "lg",
        "accession_number": "ui",
        "keywords": "mh sh kf id",
        "publication_types": "pt",
        "registry_ids": "cn",
        EXTRA: "sp ep de dt",
    },
)
WEB_OF_SCIENCE_TABLE = TableProfile(
    ("ti so de", "pt ti so ut"),
    {
        "keywords": "de id",
        "reference_type": "pt",
        "issn": "sn ei",
        "isbn": "bn",
        "publisher": "pu",
        "accession_number": "ut",
    },
)
ICTRP_TABLE = TableProfile(
    ("trialid publictitle", "trialid scientifictitle"),
    {
        "id": "trialid",
        "abstract": "scientifictitle condition intervention primaryoutcome secondaryoutcome "
        "secondaryoutcomes studytype studydesign inclusioncriteria exclusioncriteria",
        "year": "dateregistration3 dateregistration",
        "publisher": "sourceregister",
    },
)
OPENALEX_TABLE = TableProfile(
    ("displayname publicationyear", "displayname doi", "displayname authorshipsauthordisplayname"),
    {"title": "title displayname", "publication_types": "type", EXTRA: "mesh"},
)
SPRINGER_TABLE = TableProfile(("itemtitle itemdoi",))
_PROFILES = (
    *(OWN_EXPORT, OVID_TABLE, WEB_OF_SCIENCE_TABLE),
    *(ICTRP_TABLE, OPENALEX_TABLE, SPRINGER_TABLE),
)
_DEFAULT_PROFILE = TableProfile()


def find_profile(normalized_headers: Collection[str]) -> TableProfile:
    return next(
        (
            profile
            for profile in _PROFILES
            for signature in profile.signatures
            if all(header in normalized_headers for header in signature.split())
        ),
        _DEFAULT_PROFILE,
    )
