"""Just enough of the Hugging Face Hub to serve folders as revisions of a repository."""

import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlparse


def mock_hub(revisions):
    """`revisions` maps each commit hash to a folder. The first is `main`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            path = urlparse(self.path).path
            match = re.search(r"/(resolve|revision|tree|paths-info)/(\w+)/?(.*)", path)
            kind, commit, name = match.groups() if match else ("revision", "main", "")
            commit = next(iter(revisions)) if commit == "main" else commit
            files = {f.name: f.read_bytes() for f in revisions[commit].iterdir()}
            listing = [
                {"type": "file", "path": n, "size": len(b), "oid": n} for n, b in files.items()
            ]
            info = {"id": "a/b", "sha": commit, "siblings": [{"rfilename": n} for n in files]}
            if kind == "resolve":
                body = files.get(name)
            else:
                body = (
                    None if name else json.dumps(info if kind == "revision" else listing).encode()
                )
            self.send_response(404 if body is None else 200)
            self.send_header("X-Repo-Commit", commit)
            self.send_header("Content-Length", str(len(body or b"")))
            if body is None:
                self.send_header("X-Error-Code", "EntryNotFound")
            else:
                self.send_header("ETag", hashlib.sha1(body).hexdigest())
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(body or b"")

        do_HEAD = do_POST = do_GET

        def log_message(self, *args):
            pass

    return Handler
