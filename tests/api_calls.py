"""Calls a review's API operations with a member's token."""

from django.test import Client

from tests.reviews import make_client


def create_api_client(member):
    page = make_client(member).post("/account/tokens/", {"token-name": "script"})
    return Client(headers={"Authorization": f"Bearer {page.context['secret']}"})


def call_api(member, path, **payload):
    """POST `payload` as JSON, or GET if there is none, and return the JSON reply."""
    api, url = create_api_client(member), f"/api/reviews/{member.review_id}/{path}"
    response = api.post(url, payload, content_type="application/json") if payload else api.get(url)
    assert response.status_code == 200, response.text
    return response.json()
