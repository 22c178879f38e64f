"""Raw HTTP requests to a test server."""

import json

import requests

FORM_CONTENT_TYPE = "application/x-www-form-urlencoded"


def read_api_key(server, kind="inference"):
    return json.loads((server.working_directory / "key_file.json").read_text())[kind]["key"]


def post_request(server, body, content_type="application/json", query=""):
    headers = {"Authorization": f"Bearer {read_api_key(server)}", "Content-Type": content_type}
    return requests.post(f"{server.url}/predictions/bdi{query}", body, headers=headers, timeout=60)
