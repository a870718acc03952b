import hashlib
import http.server
import threading
import time

import pandas as pd
import pytest
from made_up_exfor import entry

import fymdn
from fymdn import catalogue, readers
from fymdn.screening import annotations

BODY = entry().encode()


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A loopback stand-in for the IAEA's repository, with a catalogue of one entry."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.requests.append(self.path)
            self.server.company.wait(10)
            self.send_response(200)
            self.send_header("Content-Length", str(self.server.length))
            self.end_headers()
            self.wfile.write(self.server.body)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        httpd.requests, httpd.body, httpd.length = [], BODY, len(BODY)
        httpd.company = threading.Barrier(1)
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


def test_downloads_run_side_by_side_and_show_progress(server, monkeypatch, capsys):
    checksums = dict.fromkeys(["99996", "99997", "99998", "99999"], catalogue.registry()["99999"])
    monkeypatch.setattr(catalogue, "registry", lambda: checksums)
    server.company = threading.Barrier(4)  # none is answered until all have asked
    paths = catalogue.entry_paths()
    assert [path.read_bytes() for path in paths.values()] == [BODY] * 4
    assert "Downloading" in capsys.readouterr().err

    server.company = threading.Barrier(1)
    paths["99997"].write_bytes(b"damaged")
    assert catalogue.entry_paths()["99997"].read_bytes() == BODY
    assert server.requests[4:] == ["/999/99997.x4"]
    capsys.readouterr()
    catalogue.entry_paths()
    assert capsys.readouterr().err == ""


def test_the_stage_selects(server, monkeypatch):
    nubar = entry("99997", "94-PU-239(N,F),PR,NU", {"DATA PRT/FIS": ["2.9"]})
    server.body = BODY + (entry("99998", "92-U-235(N,F)MASS,SEC,FY") + nubar).encode()
    server.length = len(server.body)
    checksum = hashlib.sha256(server.body).hexdigest()
    monkeypatch.setattr(catalogue, "registry", lambda: {"99999": checksum})
    assert set(fymdn.measurements()["dataset"]) == {"99999002"}
    assert set(fymdn.measurements(stage="post-neutron")["dataset"]) == {"99998002"}
    assert fymdn.measurements(stage=None)["dataset"].nunique() == 3
    with pytest.raises(ValueError, match="no pre-neutron yields of Pu-239"):
        fymdn.measurements("Pu-239(n,f)")
    with pytest.raises(ValueError, match="stage is 'post'"):
        fymdn.measurements(stage="post")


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
            named = (
                record["entries"] if kind == "experiment" else [name[:5] for name in record["sets"]]
            )
            assert set(named) <= set(catalogue.registry()), record
            assert record["reason"]


def test_every_annotation_names_data_that_exist(entries):
    screened = catalogue.screened_whole()
    held = {*screened.table["dataset"], *screened.excluded["dataset"]}
    names = {name[:length] for name in held for length in (5, 8, 10)}
    catalogued = annotations.records()
    grouped = [name for record in catalogued.pop("experiment") for name in record["entries"]]
    assert len(grouped) == len(set(grouped))
    # An exclusion also guards users' own tables of data that the reader skips.
    del catalogued["exclusion"]
    named = {
        name for records in catalogued.values() for record in records for name in record["sets"]
    }
    assert named <= names


def test_a_slow_parse_shows_its_progress(server, monkeypatch, capsys):
    read = readers.read
    monkeypatch.setattr(readers, "read", lambda path: time.sleep(1.1) or read(path))
    catalogue.as_reported()
    assert "Reading EXFOR entries: 100%" in capsys.readouterr().err


def test_a_series_has_one_calibration(entries):
    """Its sets share their other errors, so a mixed one would pin the calibration's own to zero."""
    table = catalogue.screened_whole().table.query("quantity in ['tke', 'mean_tke']")
    assert table["calibration"].notna().any()
    assert table.groupby("experiment")["calibration"].nunique(dropna=False).max() == 1
