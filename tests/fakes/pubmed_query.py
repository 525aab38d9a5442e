"""Evaluates PubMed's query language: left to right, with unknown terms dropped."""

import re
from datetime import datetime

import numpy as np

TOKEN = re.compile(r'\(|\)|\b(?:AND|OR|NOT)\b|(?:"[^"]*"|(?!\b(?:AND|OR|NOT)\b)[^()"])+')
TAGGED = re.compile(r"(.*?)\s*\[(\w+)\]")


class QueryEvaluation:
    """`hits` is an ascending array of PMIDs. `dropped_terms` has (list tag, item tag, term)."""

    def __init__(self, pubmed, query):
        self.pubmed = pubmed
        self.dropped_terms = []
        self.tokens = [token.strip() for token in reversed(TOKEN.findall(query)) if token.strip()]
        hits = self.parse_group()
        self.hits = pubmed.pmids[:0] if hits is None else hits

    def parse_group(self):
        result, operator = None, "AND"
        while self.tokens and (token := self.tokens.pop()) != ")":
            if token in ("AND", "OR", "NOT"):
                operator = token
                continue
            operand = self.parse_group() if token == "(" else self.evaluate_term(token)
            if operand is not None:
                result = operand if result is None else combine_hits(result, operator, operand)
            operator = "AND"
        return result

    def evaluate_term(self, term):
        pubmed = self.pubmed
        if term.lower() in pubmed.terms:
            return pubmed.terms[term.lower()]
        tag_match = TAGGED.fullmatch(term)
        value, tag = (tag_match[1].strip('"'), tag_match[2].lower()) if tag_match else (term, "")
        low, _, high = value.partition(":")
        if tag in ("uid", "pmid"):
            first, last = np.searchsorted(pubmed.pmids, [int(low), int(high or low) + 1])
            return pubmed.pmids[first:last]
        if tag in ("crdt", "edat", "dp"):
            days = pubmed.get_day_ordinals(created=tag == "crdt")
            return pubmed.pmids[
                (days >= parse_date_ordinal(low)) & (days <= parse_date_ordinal(high or low))
            ]
        if tag == "aid" and (pmids := pubmed.find_pmids_by_doi(value)):
            return np.array(sorted(pmids))
        is_quoted = term.startswith('"')
        kind = (
            ("WarningList", "QuotedPhraseNotFound")
            if is_quoted
            else ("ErrorList", "PhraseNotFound")
        )
        self.dropped_terms.append((*kind, term))
        return None


def parse_date_ordinal(text):
    return datetime.strptime(text, "%Y/%m/%d").toordinal()


def combine_hits(left, operator, right):
    if operator == "OR":
        return np.union1d(left, right)
    if not len(left) or not len(right):
        return left if operator == "NOT" else left[:0]
    if operator == "AND":
        left = left[np.searchsorted(left, right[0]) : np.searchsorted(left, right[-1], "right")]
    is_shared = right[np.minimum(np.searchsorted(right, left), len(right) - 1)] == left
    return left[is_shared if operator == "AND" else ~is_shared]
