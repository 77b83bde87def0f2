"""Time a warm search of a million garments beside a NumPy scan of the same vectors.

    python benchmarks/search_scale.py DATA [--entries 1000000] [--shapeless] [--peers]

No public catalogue is that large, so the vectors are made from the descriptors of DATA/tryoff's catalogue:
each blends three real garments and adds noise with the real covariance. Each query lies off its entry by
the offset of a real photo from its own catalogue picture.
--shapeless draws them from one Gaussian with the real covariance, so that there are no groups to find.
--peers also times faiss and usearch, if installed.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from muslin.batch import run_batch
from muslin.garment.describe import describe_catalogue, describe_query, descriptor_name
from muslin.library import Library, Query
from muslin.library.indexing import claim
from muslin.library.store import pack

TOP = 10
QUERIES = 200
PHOTOS = 40


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)


def real_descriptors(data):
    """The catalogue's vectors, and some photos' offsets from theirs."""
    cache = Path(tempfile.gettempdir(), f"muslin-benchmark-{descriptor_name()}.npz")
    if not cache.exists():
        photos = sorted(data.glob("tryoff/test/image/*.jpg"))[:PHOTOS]
        pictures = sorted(data.glob("tryoff/test/cloth/*.jpg")) + sorted(
            data.glob("tryoff/train/cloth/*.jpg")
        )
        catalogue = np.array([outcome.result for outcome in run_batch(describe_catalogue, pictures)])
        worn = [outcome.result for outcome in run_batch(describe_query, photos)]
        offsets = [vector - own for vector, own in zip(worn, catalogue, strict=False) if vector is not None]
        np.savez(cache, catalogue=catalogue, offsets=offsets)
    with np.load(cache) as saved:
        return saved["catalogue"], saved["offsets"]


def invent(catalogue, count, rng, shapeless=False):
    _, spread, axes = np.linalg.svd(catalogue - catalogue.mean(axis=0), full_matrices=False)
    noise = ((1 if shapeless else 0.4) * spread[:, None] * axes / len(catalogue) ** 0.5).astype(np.float32)
    vectors = np.empty((count, catalogue.shape[1]), np.float32)
    for part in np.array_split(vectors, count // 10_000 + 1):
        shares = rng.dirichlet([1, 1, 1], len(part)).astype(np.float32)
        blend = np.einsum("nk,nkd->nd", shares, catalogue[rng.integers(len(catalogue), size=shares.shape)])
        blend = catalogue.mean(axis=0) if shapeless else blend
        part[:] = unit(blend + rng.standard_normal((len(part), len(noise)), np.float32) @ noise)
    return vectors


def fill(library, vectors):
    """Store vectors as indexing would, without the hours of describing pictures."""
    store = library._store(create=True)
    claim(store, "garments", None)
    with store.writing() as db:
        names = (f"{number:07}" for number in range(len(vectors)))
        db.executemany(
            "INSERT INTO entries VALUES (NULL, CAST(?1 AS BLOB), ?1, ?1, '', '', NULL)", zip(names)
        )
        db.executemany("INSERT INTO vectors (entry, vector) VALUES (?, ?)", enumerate(map(pack, vectors), 1))


def timed(search, queries):
    """The median milliseconds a query, and each query's answer."""
    times, answers = [], []
    for query in queries:
        start = time.perf_counter()
        answers.append(search(query))
        times.append(time.perf_counter() - start)
    return 1000 * float(np.median(times)), answers


def peers(vectors):
    """Each peer's name, its seconds to build, and its searches from the quickest to the most thorough."""
    import faiss
    from usearch.index import Index

    start = time.perf_counter()
    layout = f"IVF{round(len(vectors) ** 0.5)},PQ{vectors.shape[1] // 2}x4fs,RFlat"
    lists = faiss.index_factory(vectors.shape[1], layout, faiss.METRIC_INNER_PRODUCT)
    lists.train(vectors[:65_536])
    lists.add(vectors)
    lists.k_factor = 10

    def in_lists(effort):
        faiss.extract_index_ivf(lists).nprobe = effort
        return lambda query: lists.search(query[None], TOP)[1][0]

    yield "faiss IVF-PQ", time.perf_counter() - start, map(in_lists, (4, 8, 16, 32, 64, 128, 256, 512))

    start = time.perf_counter()
    graph = Index(ndim=vectors.shape[1], metric="cos", dtype="bf16")
    graph.add(np.arange(len(vectors)), vectors)

    def in_graph(effort):
        graph.expansion_search = effort
        return lambda query: graph.search(query, TOP).keys

    yield "usearch HNSW", time.perf_counter() - start, map(in_graph, (16, 32, 64, 128, 256, 512, 1024))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--entries", type=int, default=1_000_000)
    parser.add_argument("--shapeless", action="store_true")
    parser.add_argument("--peers", action="store_true")
    arguments = parser.parse_args()

    rng = np.random.default_rng(0)
    catalogue, offsets = real_descriptors(arguments.data)
    vectors = invent(catalogue, arguments.entries, rng, arguments.shapeless)
    queries = unit(vectors[rng.integers(len(vectors), size=QUERIES)] + rng.choice(offsets, QUERIES))
    truth = [
        set(np.argpartition(-scores, TOP)[:TOP])
        for part in np.array_split(queries, 5)
        for scores in part @ vectors.T
    ]

    def recall(answers):
        return np.mean([len(best & set(answer)) / TOP for best, answer in zip(truth, answers, strict=True)])

    def report(name, build_s, milliseconds, found):
        print(
            f"{name:14} {build_s:8.1f} {milliseconds:8.2f} {scan_ms / milliseconds:8.1f}x {found:10.3f}",
            flush=True,
        )

    print(f"{len(vectors):,} vectors of {vectors.shape[1]} dimensions")
    print(f"{'':14} {'build s':>8} {'ms':>8} {'speed-up':>9} {'recall@10':>10}")
    with tempfile.TemporaryDirectory() as folder, Library(folder) as library:
        fill(library, vectors)
        start = time.perf_counter()
        library.index()
        build_s = time.perf_counter() - start

        def search(query):
            return [int(match.name) for match in library.search(Query(query), TOP)]

        scan_ms, _ = timed(lambda query: np.argpartition(vectors @ query, -TOP)[-TOP:], queries[:20])
        report("NumPy scan", 0, scan_ms, 1)
        library.close()
        first_ms, _ = timed(search, queries[:1])
        milliseconds, answers = timed(search, queries)
        report("Muslin", build_s, milliseconds, recall(answers))
        sizes = {file.suffix: round(file.stat().st_size / 1e6) for file in Path(folder).iterdir()}
        print(f"Muslin's first search after opening: {first_ms:.0f} ms. Megabytes without previews: {sizes}")

    for name, build_s, searches in peers(vectors) if arguments.peers else ():
        for search in searches:
            milliseconds, answers = timed(search, queries)
            if recall(answers) >= 0.95:
                break
        report(name, build_s, milliseconds, recall(answers))


if __name__ == "__main__":
    main()
