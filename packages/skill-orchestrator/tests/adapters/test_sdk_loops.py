"""The loop from the manual, through each official client, against a scripted server on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import anthropic
import openai
import pytest
from google import genai
from provider_replies import APIS, reply_of

from skill_orchestrator import Provider


@pytest.fixture
def server():
    class Scripted(BaseHTTPRequestHandler):
        def do_POST(self):
            server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(server.replies.pop(0).model_dump_json(by_alias=True, exclude_none=True).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Scripted) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def ask(form, url, messages, tools):
    if form == "gemini":
        with genai.Client(api_key="dummy", http_options={"base_url": url}) as client:
            return client.models.generate_content(model="m", contents=messages, config={"tools": tools})
    if form == "anthropic":
        with anthropic.Anthropic(api_key="dummy", base_url=url) as client:
            return client.messages.create(model="m", max_tokens=1024, messages=messages, tools=tools)
    with openai.OpenAI(api_key="dummy", base_url=url) as client:
        if form == "openai":
            return client.chat.completions.create(model="m", messages=messages, tools=tools)
        return client.responses.create(model="m", input=messages, tools=tools)


@pytest.mark.parametrize("form", APIS)
async def test_the_official_client_sends_what_we_give_it(skills, server, form):
    server.replies = [reply_of(form, ("people_get", {"id": 1}), ("data_echo", {"config": None})), reply_of(form)]
    provider = Provider(skills, form, strict=True)
    messages = [{"role": "user", **({"parts": [{"text": "Go."}]} if form == "gemini" else {"content": "Go."})}]
    while new := await provider.run(ask(form, server.url, messages, await provider.tools())):
        messages += new
    _, sent = server.requests
    assert (sent.get("messages") or sent.get("input") or sent["contents"]) == messages
    assert "Ada" in json.dumps(messages)
    # Google's client writes this one key in its other spelling, which the API takes too.
    assert (
        json.loads(json.dumps(sent["tools"]).replace("parameters_json_schema", "parametersJsonSchema"))
        == await provider.tools()
    )
