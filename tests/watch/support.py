import threading
from contextlib import contextmanager

from tuning.watch import page, server


@contextmanager
def serving(folder):
    with server.Server(page.routes(folder)) as running:
        threading.Thread(target=running.serve_forever, args=[0.01]).start()
        try:
            yield running
        finally:
            running.shutdown()
