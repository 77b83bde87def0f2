"""The approximate index, on a library that counts as large only because the limit is lowered."""

import numpy as np
import pytest

from muslin.library import Library, Query, index_file
from muslin.library.store import pack

pytest.importorskip("faiss")

COUNT = 6000


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)


def put(library, vectors, first=0):
    with library._store().writing() as db:
        for number, vector in enumerate(vectors, first):
            row = (number + 1, str(number).encode(), str(number), str(number))
            db.execute("INSERT INTO entries VALUES (?, ?, ?, ?, '', '', NULL, 0)", row)
            db.execute("INSERT INTO vectors (entry, vector) VALUES (?, ?)", (number + 1, pack(vector)))


@pytest.fixture(params=["clustered", "shapeless"])
def large(request, tmp_path, monkeypatch):
    monkeypatch.setattr(index_file, "EXACT_LIMIT", 2000)
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(COUNT, 96))
    if request.param == "clustered":
        vectors = (vectors + 2 * rng.normal(size=(30, 96))[rng.integers(30, size=COUNT)]) / np.arange(
            2, 98
        ) ** 0.5
    vectors = unit(vectors)
    with Library(tmp_path) as library:
        library.index(garments={})
        put(library, vectors)
        library.index()
        yield library, vectors, unit(vectors[:60] + 0.06 * rng.normal(size=(60, 96)))


def recall(library, vectors, queries, among=None, **options):
    among = np.arange(len(vectors)) if among is None else among
    found = 0
    for query in queries:
        matches = library.search(Query(query), 10, **options)
        assert len(matches) == 10
        assert {int(match.name) for match in matches} <= set(among)
        assert [m.score for m in matches] == pytest.approx(
            [vectors[int(m.name)] @ query for m in matches], abs=1e-5
        )
        found += len({int(m.name) for m in matches} & set(among[np.argsort(-vectors[among] @ query)[:10]]))
    return found / (10 * len(queries))


def test_recall_holds_with_and_without_filters_whatever_the_data(large):
    library, vectors, queries = large
    assert len(list(library.path.glob("*.index"))) == 1
    assert recall(library, vectors, queries) >= 0.95
    library.attach("".join(["name,size\n", *(f"{n},{n % 100}\n" for n in range(COUNT))]).encode())
    for sizes in (1, 50):
        among = np.flatnonzero(np.arange(COUNT) % 100 < sizes)
        assert recall(library, vectors, queries, among, where=f"size<{sizes}") >= 0.95


@pytest.mark.parametrize("large", ["clustered"], indirect=True)
def test_changes_show_at_once_and_many_renew_the_index(large):
    library, vectors, queries = large
    [first] = library.path.glob("*.index")
    with library._store().reading() as db:
        index, _ = index_file.open_index(db, library.path)
    assert index.probes < index.lists / 4

    nearest = np.argsort(-vectors @ queries[0])
    library.remove(*map(str, nearest[:150]))
    assert recall(library, vectors, queries[:1], nearest[150:]) >= 0.8
    put(library, queries[:1], COUNT)
    assert library.search(Query(queries[0]), 1)[0].name == str(COUNT)
    assert first.exists()

    put(library, -vectors[:300], COUNT + 1)
    library.index()
    [second] = library.path.glob("*.index")
    assert second != first


@pytest.mark.parametrize("large", ["clustered"], indirect=True)
def test_a_damaged_index_is_passed_over_and_built_again(large):
    library, vectors, queries = large
    library.close()
    [file] = library.path.glob("*.index")
    whole = file.read_bytes()
    for damaged in (b"", whole[: len(whole) // 2], whole[:-1] + bytes([whole[-1] ^ 1])):
        file.write_bytes(damaged)
        with library, library._store().reading() as db:
            assert index_file.open_index(db, library.path) == (None, 0)
    assert recall(library, vectors, queries) == 1
    library.index()
    [renewed] = library.path.glob("*.index")
    assert renewed != file
