"""Time a warm search of a million garments beside a NumPy scan of the same vectors.

    python benchmarks/search_scale.py DATA [--entries 1000000] [--shapeless] [--peers] [--cache FOLDER]

No public catalogue is that large, so the vectors are made from those of DATA/retail and DATA/catalogue:
each blends three real garments and adds noise with the real covariance. Each query lies off its entry by
the offset of a real photo from its own catalogue picture.
--shapeless draws them from one Gaussian with the real covariance, so that there are no groups to find.
--peers also times faiss by itself and usearch, if that is installed. The cache is garment_search.py's.
"""

import argparse
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from garment_search import CachedSiglip, retail

from muslin.garment.describe.with_siglip import WithSiglip
from muslin.library import Library, Query
from muslin.library.ivf_index import SAMPLE
from muslin.library.store import pack

TOP = 10
QUERIES = 200
PRODUCTS = 30


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)


def real_descriptors(data, cache):
    """The catalogue's vectors, and some photos' offsets from theirs."""
    descriptor, trial = WithSiglip(CachedSiglip(cache)), retail(data, slice(PRODUCTS))
    catalogue, photos = (
        np.array([descriptor.describe_entry(descriptor.read(path)) for path in paths])
        for paths in (trial.catalogue, trial.photos)
    )
    return catalogue, photos - catalogue[trial.truth]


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
    library.index(garments={}, descriptor="siglip")
    with library._store().writing() as db:
        names = (f"{number:07}" for number in range(len(vectors)))
        db.executemany(
            "INSERT INTO entries VALUES (NULL, CAST(?1 AS BLOB), ?1, ?1, '', '', NULL, 0)", zip(names)
        )
        db.executemany("INSERT INTO vectors (entry, vector) VALUES (?, ?)", enumerate(map(pack, vectors), 1))


def timed(search, queries):
    """The median milliseconds a query, and each query's answer."""
    times, answers = [], []
    for query in queries:
        start = time.process_time()
        answers.append(search(query))
        times.append(time.process_time() - start)
    return 1000 * float(np.median(times)), answers


def peers(vectors):
    """Each peer's name, its seconds to build, and its searches from the quickest to the most thorough."""
    import faiss

    start = time.process_time()
    layout = f"IVF{round(len(vectors) ** 0.5)},PQ{vectors.shape[1] // 2}x4fs,RFlat"
    lists = faiss.index_factory(vectors.shape[1], layout, faiss.METRIC_INNER_PRODUCT)
    lists.train(vectors[:SAMPLE])
    lists.add(vectors)
    lists.k_factor = 10

    def in_lists(effort):
        faiss.extract_index_ivf(lists).nprobe = effort
        return lambda query: lists.search(query[None], TOP)[1][0]

    yield "faiss IVF-PQ", time.process_time() - start, map(in_lists, (4, 8, 16, 32, 64, 128, 256, 512))

    if not find_spec("usearch"):
        return
    from usearch.index import Index

    start = time.process_time()
    graph = Index(ndim=vectors.shape[1], metric="cos", dtype="bf16")
    graph.add(np.arange(len(vectors)), vectors)

    def in_graph(effort):
        graph.expansion_search = effort
        return lambda query: graph.search(query, TOP).keys

    yield "usearch HNSW", time.process_time() - start, map(in_graph, (16, 32, 64, 128, 256, 512, 1024))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--entries", type=int, default=1_000_000)
    parser.add_argument("--shapeless", action="store_true")
    parser.add_argument("--peers", action="store_true")
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "muslin-siglip"))
    arguments = parser.parse_args()

    rng = np.random.default_rng(0)
    catalogue, offsets = real_descriptors(arguments.data, arguments.cache)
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
        start = time.process_time()
        library.index()
        build_s = time.process_time() - start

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
