"""A loopback SMTP server that accepts mail, except for the recipients in `rejected`."""

import threading
from socketserver import StreamRequestHandler, ThreadingTCPServer


class FakeMailServer(ThreadingTCPServer):
    """Use as a context manager. While `is_available` is false, it rejects every connection."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), SmtpHandler)
        self.port = self.server_address[1]
        self.is_available = True
        self.rejected: set[str] = set()
        self.messages: list[str] = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception_info):
        self.shutdown()
        self.server_close()


class SmtpHandler(StreamRequestHandler):
    def handle(self):
        if not self.server.is_available:
            return self.send_reply("421 Service not available")
        self.send_reply("220 Ready")
        for line in self.rfile:
            command = line.decode().strip().lower()
            if command == "data":
                self.send_reply("354 Go ahead")
                lines = iter(self.rfile.readline, b".\r\n")
                self.server.messages.append(b"".join(lines).decode())
            is_rejected = command.removeprefix("rcpt to:").strip("<>") in self.server.rejected
            self.send_reply("550 No such mailbox" if is_rejected else "250 OK")
        return None

    def send_reply(self, text):
        self.wfile.write(f"{text}\r\n".encode())
