"""Send the server the costliest pictures that it takes, several at once, and read its peak memory.

python benchmarks/serve_memory.py [--memory 2000] [--cap 3000] [--only TEXT]

Linux only. With --cap, the server may allocate no more than that many megabytes. --only keeps the
rows whose call holds that text.
"""

import argparse
import io
import re
import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import requests
from PIL import Image

from muslin.demo import drawn_silhouette, dressed_figure
from muslin.web.memory import PAGE_BYTES, PICTURE_BYTES

CLIENTS = 3
FORMATS = {
    "PNG": ("RGBA", {"compress_level": 1}),
    "JPEG": ("CMYK", {"progressive": True}),
    "WEBP": ("RGBA", {"method": 0}),
    "TIFF": ("F", {"compression": "tiff_adobe_deflate"}),
    "AVIF": ("RGBA", {"speed": 10, "subsampling": "4:4:4"}),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--memory", type=int, default=2000)
    parser.add_argument("--cap", type=int)
    parser.add_argument("--only", default="")
    arguments = parser.parse_args()
    photo, drape = Image.fromarray(dressed_figure()), Image.fromarray(drawn_silhouette())
    pixels = 0.99e6 * arguments.memory / PICTURE_BYTES
    side = int((0.95e6 * arguments.memory / PAGE_BYTES) ** 0.5)
    rows = [
        ("flatten", photo, 1e6, "PNG"),
        *(("flatten?garment=all", photo, pixels, kind) for kind in FORMATS),
        ("flatten?garment=top", photo.resize((4000, 2)), pixels, "PNG"),
        (f"flatten?garment=all&transparent=true&size={side}x{side}", photo, 1e6, "PNG"),
        ("measure?annotate=true", drape, pixels, "PNG"),
        ("fill", drape, pixels, "PNG"),
    ]
    print(f"{'call':76} {'statuses':16} {'peak MB':>7}")
    for call, picture, count, kind in rows:
        scale = (count / picture.width / picture.height) ** 0.5
        size = int(picture.width * scale), int(picture.height * scale)
        if arguments.only in (label := f"{call} {kind} {size[0]}x{size[1]}"):
            statuses, peak_mb = run(call, encoded(picture, size, kind), arguments)
            print(f"{label:76} {statuses!s:16} {peak_mb:7.0f}", flush=True)


def encoded(picture, size, kind):
    mode, options = FORMATS[kind]
    picture = picture.convert(mode).resize(size, Image.Resampling.NEAREST)
    if mode == "RGBA":
        picture.putalpha(254)
    picture.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def run(call, picture, arguments):
    """Each row has a fresh server, since a process's peak never falls."""
    command = [sys.executable, "-m", "muslin", "serve", "--port", "0", "--memory", str(arguments.memory)]
    command += ["--workers", str(CLIENTS)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            if arguments.cap:
                resource.prlimit(server.pid, resource.RLIMIT_DATA, (arguments.cap * 10**6,) * 2)
            url = re.search(r"http\S+", server.stderr.readline())[0]

            def ask(_):
                with requests.Session() as session:
                    session.trust_env = False
                    return session.post(f"{url}api/{call}", files={"picture": picture}).status_code

            with ThreadPoolExecutor(CLIENTS) as clients:
                statuses = list(clients.map(ask, range(CLIENTS)))
            peak_kb = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1])
        finally:
            server.terminate()
    return statuses, peak_kb * 1024 / 1e6


if __name__ == "__main__":
    main()
