"""A local web server that honours ranges and can break connections."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer


@contextmanager
def serving(content, bytes_per_connection=None, ranges=True):
    """Yields the address, and the list of first bytes that clients asked for."""
    starts = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            starts.append(int(self.headers.get("Range", "bytes=0-")[6:-1]))
            rest = content[starts[-1] if ranges else 0 :]
            self.send_response(200 if len(rest) == len(content) else 206)
            self.send_header("Content-Length", len(rest))
            self.end_headers()
            self.wfile.write(rest[:bytes_per_connection] if ranges or len(starts) == 1 else rest)

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/corpus", starts
        finally:
            server.shutdown()
