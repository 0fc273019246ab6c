"""A scripted OpenAI-compatible server."""

import json
import math
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler

from commands import serve
from inspect_ai.model import get_model


def reply(text, top=None, finish="stop", **message):
    """`top` lists the first token's candidates, with their probabilities."""
    logprobs = None
    if top is not None:
        listed = [{"token": token, "logprob": math.log(p), "bytes": None} for token, p in top]
        logprobs = {"content": [listed[0] | {"top_logprobs": listed}]}
    message |= {"role": "assistant", "content": text}
    return 200, {
        "id": "x",
        "object": "chat.completion",
        "created": 0,
        "model": "scripted",
        "choices": [
            {"index": 0, "message": message, "logprobs": logprobs, "finish_reason": finish}
        ],
        "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
    }


def error(status, message, code=None):
    return status, {"error": {"message": message, "type": "invalid_request_error", "code": code}}


@contextmanager
def scripted(script, provider="openai-api/scripted/model", **model_args):
    """Yields a model that is answered by `script(request)`, and the list of requests."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            status, body = script(requests[-1])
            data = json.dumps(body).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.send_header("Retry-After", "0")
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *args):
            pass

    with serve(Handler) as url:
        yield (
            get_model(provider, base_url=f"{url}/v1", api_key="none", memoize=False, **model_args),
            requests,
        )
