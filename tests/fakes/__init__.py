"""Loopback fakes of PubMed's E-utilities, ClinicalTrials.gov's API v2 and an SMTP server."""
