"""Submits a rendered page's form later, as a stale tab or the browser's outbox does."""

from html.parser import HTMLParser

from tests.reviews import build_url, make_client


class FormParser(HTMLParser):
    """Collects the hidden inputs of each form, with the form's attributes."""

    def __init__(self):
        super().__init__()
        self.forms = []

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        if tag == "form":
            self.forms.append((attributes, {}))
        elif tag == "input" and attributes.get("type") == "hidden":
            self.forms[-1][1][attributes["name"]] = attributes.get("value") or ""


def parse_hidden_fields(response, attribute, value):
    """Return the hidden fields of each form whose `attribute` contains `value`."""
    parser = FormParser()
    parser.feed(response.text)
    return [
        {
            name: text
            for name, text in fields.items()
            if name not in ("csrfmiddlewaretoken", "idempotency_key")
        }
        for attributes, fields in parser.forms
        if value in attributes.get(attribute, "")
    ]


class Card:
    """A screening or conflict card, as one tab rendered it."""

    def __init__(self, member, page_url):
        self.member, self.url, self.client = member, page_url, make_client(member)
        self.response = self.client.get(page_url)

    @property
    def citation_id(self):
        return int(parse_hidden_fields(self.response, "id", "decision")[0]["citation"])

    def post(self, form_fields, fields):
        return self.client.post(self.url, form_fields | fields, headers={"X-Deck": "1"})

    def submit_decision(self, **fields):
        return self.post(parse_hidden_fields(self.response, "id", "decision")[0], fields)

    def undo_decision(self):
        return self.post(parse_hidden_fields(self.response, "class", "last")[0], {"verdict": ""})


def open_screen(member, stage="abstract"):
    return Card(member, build_url("screen", member, stage))


def open_conflicts(member, citation_id=None, stage="abstract"):
    query = f"?citation={citation_id}&stage={stage}" if citation_id else ""
    return Card(member, build_url("conflicts", member) + query)


def open_label_form(member, page_url, citation_id, stage="abstract"):
    """Render the list or a citation's page now, and return a function that submits its form."""
    client = make_client(member)
    forms = parse_hidden_fields(client.get(page_url), "action", build_url("label", member))
    (hidden,) = (f for f in forms if (f["citation"], f["stage"]) == (str(citation_id), stage))
    texts = {
        name: hidden[f"base_{name}"] for name in ("reason", "note") if f"base_{name}" in hidden
    }
    return lambda **fields: client.post(
        build_url("label", member), hidden | texts | fields, follow=True
    )


def open_citation(member, citation_id, stage="abstract"):
    return open_label_form(member, build_url("citation", member, citation_id), citation_id, stage)


def open_settings(member):
    """Render the settings now, and return a function that submits them with some edits."""
    client = make_client(member)
    rendered_values = {
        field.name: field.value()
        for field in client.get(build_url("settings", member)).context["form"]
    }
    initial = {f"initial-{name}": value for name, value in rendered_values.items()}
    return lambda **fields: client.post(
        build_url("settings", member), rendered_values | initial | fields
    )


def get_methods_text(member):
    return make_client(member).get(build_url("report", member)).context["methods"]
