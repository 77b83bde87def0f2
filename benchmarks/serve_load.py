"""Call the server from 32 clients at once: check every answer, and watch the server's memory.

python benchmarks/serve_load.py DATA [--rounds 3]
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import requests

from muslin import Library, Tester

CLIENTS, WORKERS = 32, 4


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    photos = sorted(arguments.data.glob("tryoff/test/image/*.jpg"))[:16]
    drapes = sorted(arguments.data.glob("cusick/silhouettes/*/*.jpg"))[::27][:16]
    calls = [
        call
        for photo, drape in zip(photos, drapes, strict=True)
        for call in [
            ("flatten?format=png", photo),
            ("search?library=shop", photo),
            ("fill?format=png&mm_per_pixel=1.396", drape),
            ("measure?mm_per_pixel=1.396", drape),
            ("search?library=mill", drape),
        ]
    ]

    with tempfile.TemporaryDirectory() as folder:
        shop, mill = Library(Path(folder, "shop")), Library(Path(folder, "mill"))
        shop.index(
            garments=[photo.parents[1] / "cloth" / photo.name for photo in photos], descriptor="built-in"
        )
        mill.index(fabrics=drapes, tester=Tester(mm_per_pixel=1.396))
        command = [sys.executable, "-m", "muslin", "serve", shop.path, mill.path, "--port", "0"]
        command += ["--workers", str(WORKERS)]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                url = re.search(r"http\S+", server.stderr.readline())[0]
                load(url, calls, psutil.Process(server.pid), arguments.rounds)
            finally:
                server.terminate()


def load(url, calls, server, rounds):
    def ask(call):
        with requests.Session() as session:
            session.trust_env = False
            answer = session.post(f"{url}api/{call[0]}", files={"picture": call[1].read_bytes()})
        answer.raise_for_status()
        return answer.content

    for call in calls[:5]:
        ask(call)
    print(f"{'clients':>7} {'calls/s':>8} {'wrong':>6} {'memory MB':>10}")
    alone = None
    for clients in [1] + [CLIENTS] * rounds:
        start = time.perf_counter()
        with ThreadPoolExecutor(clients) as pool:
            answers = list(pool.map(ask, calls))
        rate = len(calls) / (time.perf_counter() - start)
        alone = alone or answers
        wrong = sum(answer != own for answer, own in zip(answers, alone, strict=True))
        print(f"{clients:7} {rate:8.1f} {wrong:6} {server.memory_info().rss / 1e6:10.0f}", flush=True)


if __name__ == "__main__":
    main()
