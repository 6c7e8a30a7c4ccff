"""An ACME client's side of a challenge: a DNS server and a web server on loopback."""

import socketserver
import threading
from collections import defaultdict
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

import dns.message
import dns.rcode
import dns.rdatatype
import dns.rrset


def in_background(stack, server):
    stack.enter_context(server)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    stack.callback(server.shutdown)
    return server.server_address[1]


class Challenges(ExitStack):
    """Every name resolves to 127.0.0.1. Tests fill `txt` and `caa` by name, and `pages` by path.

    Other programs write files in `folder`: it is the web root, and has a file of TXT records for
    each name.
    """

    def __init__(self):
        super().__init__()
        txt = self.txt = defaultdict(list)
        caa = self.caa = {}  # None makes the lookup fail
        pages = self.pages = {}
        folder = self.folder = Path(self.enter_context(TemporaryDirectory()))

        def written(name):
            path = folder / name.lstrip("/")
            return path.read_text() if ".." not in path.parts and path.is_file() else ""

        class Dns(socketserver.BaseRequestHandler):
            def handle(self):
                packet, connection = self.request
                answer = dns.message.make_response(dns.message.from_wire(packet))
                (question,) = answer.question
                name = question.name.to_text(omit_final_dot=True)
                records = {
                    dns.rdatatype.A: ["127.0.0.1"],
                    dns.rdatatype.TXT: txt.get(name) or written(name).split(),
                    dns.rdatatype.CAA: caa.get(name),
                }.get(question.rdtype)
                if question.rdtype == dns.rdatatype.CAA and caa.get(name, ()) is None:
                    answer.set_rcode(dns.rcode.SERVFAIL)
                if records:
                    found = dns.rrset.from_text_list(
                        question.name, 0, "IN", question.rdtype, records
                    )
                    answer.answer.append(found)
                connection.sendto(answer.to_wire(), self.client_address)

        class Web(BaseHTTPRequestHandler):
            def do_GET(self):
                page = pages.get(self.path, written(self.path) or None)
                self.send_response(404 if page is None else 200)
                self.end_headers()
                self.wfile.write((page or "").encode())

            def log_message(self, *_):
                pass

        self.dns_port = in_background(self, socketserver.UDPServer(("127.0.0.1", 0), Dns))
        self.http_port = in_background(self, ThreadingHTTPServer(("127.0.0.1", 0), Web))

    @property
    def environment(self):
        """Points a CA's validation here, and nowhere else."""
        return {
            "HASHROOT_ACME__RESOLVER": f"127.0.0.1:{self.dns_port}",
            "HASHROOT_ACME__HTTP_PORT": self.http_port,
            "HASHROOT_ACME__ALLOW_LOOPBACK": "true",
        }
