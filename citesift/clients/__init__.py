"""Clients for PubMed and ClinicalTrials.gov. docs/pubmed.md describes their behaviour."""
