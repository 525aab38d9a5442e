"""A fake of ClinicalTrials.gov's API v2."""

import json

from tests.fakes.server import FakeResponse, FakeServer

PARAMETERS = {"query.term", "query.cond", "query.intr", "fields"}
PARAMETERS |= {"pageSize", "pageToken", "countTotal"}


def build_study(number, title, summary="", condition=""):
    """Return a study in the API's format, without the modules that would be empty."""
    modules = {"identificationModule": {"nctId": f"NCT{number:08}", "briefTitle": title}}
    if summary:
        modules["descriptionModule"] = {"briefSummary": summary}
    if condition:
        modules["conditionsModule"] = {"conditions": [condition]}
    return {"protocolSection": modules}


class FakeRegistry(FakeServer):
    """A study matches if its JSON contains every word of the query."""

    path = "/api/v2"

    def __init__(self, studies, *, page_cap=1_000):
        super().__init__()
        self.studies = list(studies)
        self.page_cap = page_cap

    def create_response(self, request):
        parameters = request.parameters
        if request.endpoint != "studies":
            return FakeResponse("Not Found", 404, "text/plain")
        if unknown_names := set(parameters) - PARAMETERS:
            return FakeResponse(f"`{min(unknown_names)}` is unknown parameter", 400, "text/plain")
        query = " ".join(text for key, text in parameters.items() if key.startswith("query."))
        if query.count("(") != query.count(")"):
            return FakeResponse("Error parsing query: missing ')'", 400, "text/plain")
        words = query.lower().split()
        hits = [study for study in self.studies if all(map(json.dumps(study).lower().count, words))]
        start = int(parameters.get("pageToken", "after-0").removeprefix("after-"))
        end = start + min(int(parameters.get("pageSize", 10)), self.page_cap)
        page = {
            "studies": [select_fields(study, parameters.get("fields")) for study in hits[start:end]]
        }
        if parameters.get("countTotal") == "true" and "pageToken" not in parameters:
            page["totalCount"] = len(hits)
        if end < len(hits):
            page["nextPageToken"] = f"after-{end}"
        return FakeResponse(json.dumps(page), 200, "application/json")


def select_fields(study, fields):
    if not fields:
        return study
    requested_modules = {path.removeprefix("protocolSection.") for path in fields.split(",")}
    modules = study["protocolSection"]
    return {
        "protocolSection": {name: modules[name] for name in modules if name in requested_modules}
    }
