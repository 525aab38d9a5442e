"""After Ctrl+C or SIGTERM, the SQLite file is complete without its WAL."""

import os
import shutil
import signal
import sqlite3
from contextlib import closing

import pytest

from tests.site import TIMEOUT_SECONDS, wait_until


@pytest.mark.only_on_sqlite
def test_the_database_file_alone_holds_every_decision(site, tmp_path):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits SIG_IGN
    client = site.start().create_administrator()
    review_url = client.post("/reviews/example/").url.removesuffix("imports/")
    citation_id = wait_until(lambda: client.get_next_citation(review_url), poll_interval=0.3)
    for stop_count, stop_signal in enumerate((signal.SIGINT, signal.SIGTERM), start=1):
        if not site.process:
            site.start()
        # An open connection keeps SQLite from checkpointing when the site's last one closes.
        with closing(site.connect_to_database()) as other_connection:
            other_connection.execute("SELECT count(*) FROM screening_label").fetchall()
            citation_id = client.post_decision(review_url, citation_id, "exclude")
            os.killpg(site.process.pid, stop_signal)  # as a terminal or systemd sends it
            assert site.process.wait(TIMEOUT_SECONDS) == 0, site.log.read_text()
            site.kill()
            copy_path = shutil.copy(site.database, tmp_path / f"copy-{stop_count}.sqlite3")
        with closing(sqlite3.connect(copy_path)) as copy:
            assert copy.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            assert copy.execute("SELECT count(*) FROM screening_label").fetchone() == (stop_count,)
        assert "Traceback" not in site.log.read_text()
