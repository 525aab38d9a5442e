"""A fake of ESearch and EFetch that is fast enough for a million records."""

import random
import re
from datetime import date
from xml.sax.saxutils import escape, quoteattr

import numpy as np

from citesift.bibliography.record import Record
from tests.fakes.pubmed_query import QueryEvaluation, combine_hits
from tests.fakes.server import FakeResponse, FakeServer

MAX_IDS = 9_999
FIRST_DAY = date(1980, 1, 1).toordinal()
PMIDS_PER_DAY = 2_500  # so that PMID 40,000,000 dates from 2023
WORDS = (
    "adults children cohort dose effect follow hospital outcome pain placebo quality random "
    "recovery risk safety score sleep surgery survival symptoms therapy treatment weeks women"
)
WILDCARD_ERROR = (
    "Search Backend failed: Search is temporarily unavailable. Please try again later. "
    "Details: Cannot search because the number of wildcards (*) exceeds 256."
)
BACKEND_TIMEOUT = "External viewer error: Empty Response. Bytes read: 0 Status: Timeout"
BACKEND_502 = "CEFetchPApplication::proxy_stream(): <html><title>502 Server Error</title></html>"
EMPTY_FETCH = FakeResponse("<PubmedArticleSet></PubmedArticleSet>")
SEARCH_HEAD = (
    '<?xml version="1.0" encoding="UTF-8" ?>\n<!DOCTYPE eSearchResult PUBLIC '
    '"-//NLM//DTD esearch 20060628//EN" "esearch.dtd">\n'
)


class FakePubMed(FakeServer):
    """`terms` maps each search term that it knows to its PMIDs; any other term is dropped.

    A PMID's record is the one in `articles` (a Record, or a PubmedArticle as XML), or else is
    generated from the terms that find it. Its dates grow with the PMID, unless `created` has one.
    """

    path = "/entrez/eutils"

    def __init__(self, terms, articles=None):
        super().__init__()
        self.articles = dict(articles or {})
        self.terms = {}
        self.pmids = np.array(sorted(self.articles), dtype=np.int64)
        self.created: dict[int, date] = {}
        self.deleted: set[int] = set()  # listed by ESearch, but omitted by EFetch without an error
        self.ids_listed = 0
        for term, pmids in terms.items():
            self.add_hits(term, pmids)

    def add_hits(self, term, pmids):
        """Add `pmids` to the hits of `term`, as PubMed's daily update does."""
        pmids = np.fromiter(pmids, dtype=np.int64)
        self.terms[term.lower()] = merge_pmids(self.terms.get(term.lower(), pmids[:0]), pmids)
        self.pmids = merge_pmids(self.pmids, pmids)
        self._searches = {}

    def get_day_ordinals(self, *, created):
        days = FIRST_DAY + self.pmids // PMIDS_PER_DAY
        for pmid, day in self.created.items() if created else ():
            days[np.searchsorted(self.pmids, pmid)] = day.toordinal()
        return days

    def find_pmids_by_doi(self, doi):
        article_pmids = {
            pmid
            for pmid, article in self.articles.items()
            if isinstance(article, Record) and article.doi.lower() == doi.lower()
        }
        generated_doi_match = re.fullmatch(r"10\.5555/(\d+)", doi)
        return article_pmids | (
            {int(generated_doi_match[1])}
            if generated_doi_match and self.has_record(int(generated_doi_match[1]))
            else set()
        )

    def has_record(self, pmid):
        return contains_pmid(self.pmids, pmid) and pmid not in self.deleted

    def create_response(self, request):
        if request.endpoint not in ("esearch.fcgi", "efetch.fcgi"):
            return FakeResponse("Not Found", 404, "text/plain")
        if (database := request.parameters.get("db")) != "pubmed":
            return create_search_error(f"Invalid db name specified: {database}")
        return (self.handle_esearch if request.endpoint == "esearch.fcgi" else self.handle_efetch)(
            request.parameters
        )

    def evaluate_query(self, query):
        """Return the hits and dropped terms. The PMID ranges of a query share one evaluation."""
        if range_match := re.fullmatch(r"(\(.*\)) AND (\d+:\d+\[UID\])", query):
            if range_match[1] not in self._searches:
                self._searches[range_match[1]] = QueryEvaluation(self, range_match[1])
            unranged = self._searches[range_match[1]]
            if len(unranged.hits):
                return combine_hits(
                    unranged.hits, "AND", QueryEvaluation(self, range_match[2]).hits
                ), unranged.dropped_terms
        evaluation = QueryEvaluation(self, query)
        return evaluation.hits, evaluation.dropped_terms

    def handle_esearch(self, parameters):
        query = parameters.get("term", "")
        start, max_ids = int(parameters.get("retstart", 0)), int(parameters.get("retmax", 20))
        if not query:
            return create_search_error("Empty term and query_key - nothing todo")
        if query.count("*") > 256:
            return create_search_error(WILDCARD_ERROR)
        if start >= MAX_IDS:
            return create_search_error(
                "Search Backend failed: 'retstart' cannot be larger than 9998."
            )
        hits, notes = self.evaluate_query(query)
        if start + max_ids > MAX_IDS:
            notes = [*notes, ("WarningList", "OutputMessage", "Restrictions achieved.")]
        if not len(hits):
            notes = [*notes, ("WarningList", "OutputMessage", "No items found.")]
        listed_pmids = hits[::-1][
            start : min(start + max_ids, MAX_IDS)
        ].tolist()  # the newest first
        self.ids_listed += len(listed_pmids)
        ids = "".join(f"<Id>{pmid}</Id>\n" for pmid in listed_pmids)
        lists = "".join(
            f"<{name}>{items}</{name}>"
            for name in ("ErrorList", "WarningList")
            if (
                items := "".join(
                    build_element(kind, text)
                    for list_name, kind, text in notes
                    if list_name == name
                )
            )
        )
        return FakeResponse(
            f"{SEARCH_HEAD}<eSearchResult><Count>{len(hits)}</Count><RetMax>{len(listed_pmids)}</RetMax>"
            f"<RetStart>{start}</RetStart><IdList>{ids}</IdList><TranslationSet/>"
            f"{build_element('QueryTranslation', self.translate_query(query, notes))}"
            f"{lists}</eSearchResult>"
        )

    def translate_query(self, query, notes):
        for _, _, term in notes:
            query = re.sub(rf" (AND|OR|NOT) {re.escape(term)}", "", query)
        return re.sub(r"(?<![^ (])([a-z]+)(?![^ )])", r'"\1"[All Fields]', query)

    def handle_efetch(self, parameters):
        pmids = [pmid for pmid in map(int, parameters["id"].split(",")) if self.has_record(pmid)]
        articles = (self.articles.get(pmid) or self.generate_record(pmid) for pmid in pmids)
        body = "\n".join(
            article if isinstance(article, str) else build_article_xml(pmid, article)
            for pmid, article in zip(pmids, articles, strict=True)
        )
        return FakeResponse(
            f'<?xml version="1.0" ?>\n<PubmedArticleSet>\n{body}</PubmedArticleSet>'
        )

    def generate_record(self, pmid):
        terms = (term for term, pmids in self.terms.items() if contains_pmid(pmids, pmid))
        topic = re.sub(r'\[.*?\]|"', "", " and ".join(terms))
        words = random.Random(pmid).choices(WORDS.split(), k=16)
        return Record(
            title=f"Study {pmid} of {topic}: {' '.join(words[:4])}",
            abstract=f"METHODS: We studied {topic}.\nRESULTS: {' '.join(words[4:])}.",
            authors="Example, A",
            year=date.fromordinal(FIRST_DAY + pmid // PMIDS_PER_DAY).year,
            journal="Journal of Examples",
            doi=f"10.5555/{pmid}",
        )


def merge_pmids(first, second):
    combined = np.sort(np.concatenate([first, second]))
    return combined[np.diff(combined, prepend=0) > 0]


def contains_pmid(pmids, pmid):
    index = pmids.searchsorted(pmid)
    return index < len(pmids) and pmids[index] == pmid


def build_element(name, text, attributes=""):
    return f"<{name}{attributes}>{escape(str(text))}</{name}>" if text else ""


def create_search_error(message):
    return FakeResponse(
        f"{SEARCH_HEAD}<eSearchResult>{build_element('ERROR', message)}</eSearchResult>"
    )


def create_fetch_error(message, status):
    return FakeResponse(
        f"<eFetchResult>\n\t<ERROR> Error: {message}</ERROR>\n</eFetchResult>", status
    )


def build_article_xml(pmid, record):
    sections = (re.fullmatch(r"(?:([A-Z ]+): )?(.*)", line) for line in record.abstract.split("\n"))
    abstract = "".join(
        build_element(
            "AbstractText", section[2], f" Label={quoteattr(section[1])}" if section[1] else ""
        )
        for section in sections
    )
    names = (author.partition(", ") for author in record.authors.split("; ") if author)
    authors = "".join(
        f"<Author>{build_element('LastName', last)}{build_element('ForeName', first)}</Author>"
        for last, _, first in names
    )
    types = "".join(
        build_element("PublicationType", name) for name in record.publication_types.split("; ")
    )
    headings = "".join(
        f"<MeshHeading>{build_element('DescriptorName', name)}</MeshHeading>"
        for name in record.keywords.split("; ")
        if name
    )
    doi = build_element("ArticleId", record.doi, ' IdType="doi"')
    return (
        f"<PubmedArticle><MedlineCitation><PMID>{pmid}</PMID><Article><Journal><JournalIssue>"
        f"<PubDate>{build_element('Year', record.year)}</PubDate></JournalIssue>"
        f"{build_element('Title', record.journal)}</Journal>"
        f"{build_element('ArticleTitle', record.title)}"
        f"<Abstract>{abstract}</Abstract><AuthorList>{authors}</AuthorList>"
        f"<PublicationTypeList>{types}</PublicationTypeList></Article>"
        f"<MeshHeadingList>{headings}</MeshHeadingList></MedlineCitation>"
        f"<PubmedData><ArticleIdList>{doi}</ArticleIdList></PubmedData></PubmedArticle>"
    )
