"""Parses PubMed XML from a saved file or an EFetch response."""

import io
import re
from typing import BinaryIO, TextIO

from citesift.bibliography.authors import mark_group_name
from citesift.bibliography.extra_fields import ExtraEntries
from citesift.bibliography.formats.dialects import RETRACTED
from citesift.bibliography.formats.fields import clean_line, format_page_range
from citesift.bibliography.formats.parse_result import ParseContext, ParseError
from citesift.bibliography.formats.xml_records import (
    Element,
    find_first_text,
    find_texts,
    get_text,
    iterate_xml_records,
)
from citesift.bibliography.identifiers import find_registry_ids
from citesift.bibliography.record import Record
from citesift.bibliography.reference_types import JOURNAL_ARTICLE

_ERROR = re.compile(r"<ERROR>([^<]*)")
# The elements that are kept as extra fields. The others describe NLM's processing or cited works.
_MEDLINE_TAGS = {
    "Affiliation": "AD",
    "CoiStatement": "COIS",
    "CopyrightInformation": "CI",
    "GrantID": "GR",
    "ISOAbbreviation": "TA",
    "NameOfSubstance": "RN",
    "PublisherLocation": "PL",
    "VernacularTitle": "TT",
}


def parse_articles(file: BinaryIO) -> list[Record]:
    """Return the articles and books of an EFetch response. Raise ParseError if it is incomplete."""
    response = file.read().decode("utf-8", errors="replace")
    if error := _ERROR.search(response):
        raise ParseError(f"PubMed answered with an error: {clean_line(error[1])[:200]}")
    if "<PubmedArticleSet" not in response:
        raise ParseError("The reply is not PubMed XML, or is cut short.")
    if re.search(r"<PubmedArticleSet\s*/>", response):
        return []
    context = ParseContext()
    read_articles(io.StringIO(response), "PubmedArticleSet", context)
    for problem in context.problems:
        if problem.rejected:
            raise ParseError(f"Line {problem.line} of PubMed's reply: {problem.reason}")
    return context.records


def read_articles(text: TextIO, root: str, context: ParseContext) -> None:
    context.formats.append("PubMed XML")
    for line_number, element in iterate_xml_records(
        text, root, "PubmedArticle|PubmedBookArticle", context
    ):
        citation = element.find("MedlineCitation")
        book = element.find("BookDocument")
        if citation is not None and (article := citation.find("Article")) is not None:
            fields = _extract_common_fields(citation, article) | _extract_journal_fields(article)
        elif book is not None:
            fields = _extract_common_fields(book, book) | _extract_book_fields(book)
        else:
            context.reject_record(line_number, "The record holds neither an article nor a book.")
            continue
        # The paths are anchored, because the nested reference list has other articles' DOIs.
        fields["doi"] = find_first_text(
            element,
            "*/ArticleIdList/ArticleId[@IdType='doi']",
            "MedlineCitation/Article/ELocationID[@EIdType='doi']",
        )
        fields["pmcid"] = find_first_text(element, "*/ArticleIdList/ArticleId[@IdType='pmc']")
        context.add_record(line_number, fields, extra_entries=_list_extra_entries(element))


def _list_extra_entries(element: Element) -> ExtraEntries:
    entries = (
        (f"MEDLINE {_MEDLINE_TAGS[str(child.tag)]}", get_text(child))
        for child in element.iter(*_MEDLINE_TAGS)
    )
    return list(dict.fromkeys(entries))


def _extract_common_fields(citation: Element, article: Element) -> dict[str, str]:
    types = find_texts(article, "PublicationTypeList/PublicationType") or find_texts(
        article, "PublicationType"
    )
    retraction = citation.find("CommentsCorrectionsList/*[@RefType='RetractionIn']")
    if retraction is not None and RETRACTED not in types:
        types.append(RETRACTED)
    sections = article.findall("Abstract/AbstractText") or citation.findall(
        "OtherAbstract[1]/AbstractText"
    )
    headings = find_texts(citation, "MeshHeadingList/MeshHeading/DescriptorName")
    accession_numbers = find_texts(article, "DataBankList/DataBank/AccessionNumberList/*")
    return {
        "pmid": find_first_text(citation, "PMID"),
        "title": find_first_text(article, "ArticleTitle", "VernacularTitle", "Book/BookTitle"),
        "abstract": "\n".join(filter(None, map(_format_section, sections))),
        "authors": _format_authors(article),
        "pages": find_first_text(article, "Pagination/MedlinePgn")
        or format_page_range(
            find_first_text(article, "Pagination/StartPage"),
            find_first_text(article, "Pagination/EndPage"),
        ),
        "keywords": "; ".join(headings + find_texts(citation, "KeywordList/Keyword")),
        "publication_types": "; ".join(types),
        "language": "; ".join(find_texts(article, "Language")),
        "registry_ids": "; ".join(find_registry_ids(" ".join(accession_numbers))),
    }


def _extract_journal_fields(article: Element) -> dict[str, str]:
    issue_path = "Journal/JournalIssue"
    return {
        "journal": find_first_text(article, "Journal/Title", "Journal/ISOAbbreviation"),
        "reference_type": JOURNAL_ARTICLE,
        "issn": "; ".join(
            find_texts(article, "Journal/ISSN")
            + find_texts(article, "../MedlineJournalInfo/ISSNLinking")
        ),
        "volume": find_first_text(article, f"{issue_path}/Volume"),
        "issue": find_first_text(article, f"{issue_path}/Issue"),
        "year": find_first_text(
            article,
            f"{issue_path}/PubDate/Year",
            f"{issue_path}/PubDate/MedlineDate",
            "ArticleDate/Year",
        ),
    }


def _extract_book_fields(book: Element) -> dict[str, str]:
    return {
        "journal": find_first_text(book, "Book/BookTitle"),
        "reference_type": "book" if book.find("ArticleTitle") is None else "book-chapter",
        "isbn": "; ".join(find_texts(book, "Book/Isbn")),
        "publisher": find_first_text(book, "Book/Publisher/PublisherName"),
        "year": find_first_text(book, "Book/PubDate/Year", "Book/PubDate/MedlineDate"),
    }


def _format_section(section: Element) -> str:
    heading, text = section.get("Label", "").strip(), clean_line(get_text(section))
    return f"{heading}: {text}" if text and heading and heading != "UNLABELLED" else text


def _format_authors(article: Element) -> str:
    authors = article.findall("AuthorList/Author") or article.findall("Book/AuthorList/Author")
    names = (
        mark_group_name(find_first_text(author, "CollectiveName"))
        or ", ".join(
            [*find_texts(author, "LastName"), find_first_text(author, "ForeName", "Initials")]
        ).rstrip(", ")
        for author in authors
    )
    return "; ".join(filter(None, names))
