import hashlib
import http.server
import threading

import pandas as pd
import pytest
from made_up_exfor import entry

import fymdn
from fymdn import catalogue
from fymdn.screening import annotations

BODY = entry().encode()


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A loopback stand-in for the IAEA's repository, with a catalogue of one entry."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.requests.append(self.path)
            self.send_response(200)
            self.send_header("Content-Length", str(len(BODY)))
            self.end_headers()
            self.wfile.write(self.server.body)

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        httpd.requests, httpd.body = [], BODY
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(catalogue, "BASE_URL", f"http://127.0.0.1:{httpd.server_port}")
        monkeypatch.setattr(
            catalogue, "registry", lambda: {"99999": hashlib.sha256(BODY).hexdigest()}
        )
        monkeypatch.setenv("FYMDN_CACHE_DIR", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("FYMDN_EXFOR_DIR", raising=False)
        yield httpd
        httpd.shutdown()


def test_an_entry_is_downloaded_and_parsed_once(server, monkeypatch):
    first = fymdn.measurements()
    monkeypatch.delattr(catalogue, "_read")
    pd.testing.assert_frame_equal(fymdn.measurements("235U(n,f)"), first)
    assert list(first["yield"]) == [0.065, 0.0625]
    assert server.requests == ["/999/99999.x4"]
    with pytest.raises(ValueError, match="has no Cf-252"):
        fymdn.measurements("Cf-252(sf)")


@pytest.mark.parametrize(
    ("body", "message"),
    [(BODY[:100], "could not download"), (BODY.replace(b"6.5", b"6.6"), "checksum")],
)
def test_a_cut_or_altered_download_is_not_kept(server, tmp_path, body, message):
    server.body = body
    with pytest.raises((OSError, ValueError), match=message):
        fymdn.measurements()
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
    server.body = BODY
    assert len(fymdn.measurements()) == 2


def test_offline_it_says_what_to_set(server):
    server.shutdown()
    server.server_close()
    with pytest.raises(catalogue.EntriesUnavailable, match="Set FYMDN_EXFOR_DIR"):
        fymdn.measurements()


def test_a_folder_is_searched_and_checked(server, tmp_path, monkeypatch):
    (folder := tmp_path / "exfor" / "999").mkdir(parents=True)
    monkeypatch.setenv("FYMDN_EXFOR_DIR", str(folder.parent))
    with pytest.raises(catalogue.EntriesUnavailable, match=r"99999\.x4"):
        fymdn.measurements()
    (folder / "99999.x4").write_bytes(BODY.replace(b"\n", b"\r\n"))
    assert len(fymdn.measurements()) == 2
    (folder / "99999.x4").write_bytes(BODY.replace(b"6.5", b"6.6"))
    with pytest.raises(ValueError, match="checksum"):
        fymdn.measurements()
    assert not server.requests


def test_every_annotation_has_a_reason_and_a_catalogued_entry():
    for kind, records in annotations.records().items():
        for record in records:
            named = record["entries"] if kind == "experiment" else [record["subentry"][:5]]
            assert set(named) <= set(catalogue.registry()), record
            assert record["reason"]
