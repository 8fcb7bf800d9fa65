"""moto's S3 server on loopback, with a way to make requests fail."""

import logging
import threading

import boto3
from moto.server import create_backend_app
from werkzeug.serving import make_server


class S3Server:
    """`fault(method, path)` may give an HTTP status to answer with, or "cut" for half a body."""

    def __init__(self):
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self.fault = None
        self._app = create_backend_app("s3")
        self._server = make_server("127.0.0.1", 0, self._serve, threaded=True)
        self.url = f"http://127.0.0.1:{self._server.port}"
        self.client = boto3.client(
            "s3",
            endpoint_url=self.url,
            region_name="us-east-1",
            aws_access_key_id="fictional",
            aws_secret_access_key="fictional",
        )

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()

    def _serve(self, environ, start_response):
        fault = self.fault and self.fault(environ["REQUEST_METHOD"], environ["PATH_INFO"])
        if isinstance(fault, int):
            environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))
            start_response(f"{fault} Fault", [("Content-Length", "0")])
            return []
        body = b"".join(self._app(environ, start_response))
        return [body[: len(body) // 2] if fault else body]
