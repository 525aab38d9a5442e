"""Reviews, citations, labels, teams, imports and reports."""
