from contextlib import closing
from http.client import HTTPConnection

import pytest

from tests.watch.support import serving


@pytest.fixture
def server(tmp_path):
    with serving(tmp_path / "secret") as running:
        yield running


def ask(server, path, method="GET", **headers):
    with closing(HTTPConnection("127.0.0.1", server.port, timeout=60)) as connection:
        connection.request(method, path.replace("TOKEN", server.token), headers=headers)
        response = connection.getresponse()
        return response.status, response.read().decode(), response.headers


@pytest.mark.parametrize(
    ("path", "host", "status"),
    [
        ("/TOKEN/", "127.0.0.1", 200),
        ("/TOKEN/?from=mail", "localhost:8000", 200),
        ("/TOKEN", "localhost", 302),
        ("/TOKEN/", "example.org", 403),
        ("/TOKEN/", "localhost.example.org:80", 403),
        ("/", "localhost", 403),
        ("/other/", "localhost", 403),
        ("/TOKEN/../journal.jsonl", "localhost", 404),
    ],
)
def test_the_page_goes_only_to_this_machine_and_to_those_with_its_address(server, path, host, status):
    code, text, _ = ask(server, path, Host=host)
    assert (code, "secret" in text) == (status, status == 200)
    assert server.socket.getsockname()[0] == "127.0.0.1"


def test_an_unchanged_part_is_not_sent_again_and_nothing_is_written(server, tmp_path):
    _, text, headers = ask(server, "/TOKEN/status")
    assert "Waiting" in text
    assert ask(server, "/TOKEN/status", **{"If-None-Match": headers["ETag"]})[:2] == (304, "")
    assert ask(server, "/TOKEN/status", "POST")[0] == 501
    assert ask(server, "/TOKEN/figures")[0] == 200 and not list(tmp_path.iterdir())
