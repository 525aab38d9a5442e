"""Imports from PubMed and ClinicalTrials.gov, and training sets."""
