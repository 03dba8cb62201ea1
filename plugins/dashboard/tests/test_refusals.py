"""Who gets an answer."""

import re
import time

import pytest

from hookledger_dashboard import _tickets

PATHS = ("", "static/any/js/main.js", "api/now", "api/sessions", "api/health")


def test_a_request_without_the_token_is_refused(web):
    for path in PATHS:
        assert web.client.get(path).status_code == 200
        for key in ("", "0" * 32 + "/", web.token[:-1] + "/", web.token + "0/", "é/"):
            refused = web.client.get(f"{web.origin}/{key}{path}")
            assert refused.status_code == 403
            assert "hookledger web" in refused.text
            assert web.token not in refused.text + str(refused.headers)


def test_a_foreign_host_is_refused_even_with_the_token(web):
    for host in ("example.test", f"example.test:{web.port}", "127.0.0.1.example.test", ""):
        for path in PATHS:
            assert web.client.get(path, headers={"Host": host}).status_code == 400
    # As through a forwarded port.
    assert web.client.get("api/now", headers={"Host": "localhost:9000"}).status_code == 200


def test_nothing_can_be_written(web):
    for method in ("POST", "PUT", "PATCH", "DELETE"):
        for path in PATHS:
            assert web.client.request(method, path).status_code == 405


def test_only_the_page_s_own_files_are_served(web):
    assert web.client.get("static/any/%2e%2e/_gate.py").status_code == 404
    script = web.client.get(re.search(r'src="(.*main.js)"', web.client.get("").text)[1])
    assert script.headers["Content-Type"].startswith("text/javascript")
    assert "immutable" in script.headers["Cache-Control"]


def test_every_response_has_the_policy_and_sends_no_referrer(web):
    for url in (web.url, f"{web.url}api/now", f"{web.url}missing", web.origin):
        headers = web.client.get(url, headers={"Origin": "http://example.test"}).headers
        policy = headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy and "*" not in policy
        assert headers["Cache-Control"] == "no-store"
        assert headers["Referrer-Policy"] == "no-referrer"
        assert "Access-Control-Allow-Origin" not in headers and "Set-Cookie" not in headers


def test_an_address_that_lost_its_last_slash_still_works(web):
    assert web.client.get(web.url.rstrip("/"), follow_redirects=True).url == web.url


def test_requests_are_not_logged(web):
    for path in ("", "api/now", "missing", "api/sessions?page=x"):
        web.client.get(path)
    assert web.stop() == ""


@pytest.mark.parametrize(("seconds_later", "works"), [(60, True), (121, False)])
def test_a_ticket_lasts_two_minutes(monkeypatch, seconds_later, works):
    tickets, ticket = _tickets.Tickets("token"), _tickets.issue("token")
    later = time.time_ns() + seconds_later * 10**9
    monkeypatch.setattr(time, "time_ns", lambda: later)
    assert tickets.redeem(ticket) is works


def test_a_ticket_is_only_for_its_token_and_for_a_server_that_was_running():
    earlier = _tickets.issue("token")
    time.sleep(0.01)
    tickets = _tickets.Tickets("token")
    assert not tickets.redeem(earlier)
    assert not tickets.redeem(_tickets.issue("another"))
