"""Searches Fashion-MNIST by cosine with each library on one thread, and prints a JSON line for it.

Arguments: FOLDER IMAGES QUERIES COUNT EF...
"""

import gzip
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import faiss
import hnswlib  # type: ignore[import-untyped]
import numpy as np
from numpy.typing import NDArray
from usearch.index import Index

M, EF_CONSTRUCTION, PIXELS, HEADER = 16, 200, 28 * 28, 16

Vectors: TypeAlias = NDArray[np.float32]
Search: TypeAlias = Callable[[Vectors, int, int], NDArray[np.integer]]
"""Takes the queries, how many neighbours to find and the EF."""


def read(folder: Path, part: str, count: int) -> Vectors:
    """The first images, at unit length, so that the inner product is the cosine."""
    data = gzip.decompress((folder / f"{part}-images-idx3-ubyte.gz").read_bytes())
    pixels = np.frombuffer(data, np.uint8, count * PIXELS, HEADER)
    images = pixels.reshape(count, PIXELS).astype(np.float32)
    images /= np.linalg.norm(images, axis=1, keepdims=True)
    return images


def with_hnswlib(images: Vectors) -> Search:
    index = hnswlib.Index("ip", PIXELS)
    index.init_index(len(images), M=M, ef_construction=EF_CONSTRUCTION)
    index.add_items(images, num_threads=1)

    def search(queries: Vectors, count: int, ef: int) -> NDArray[np.integer]:
        index.set_ef(ef)
        return np.asarray(index.knn_query(queries, count, num_threads=1)[0])

    return search


def with_usearch(images: Vectors) -> Search:
    index = Index(
        ndim=PIXELS, metric="ip", dtype="f32", connectivity=M, expansion_add=EF_CONSTRUCTION
    )
    index.add(np.arange(len(images)), images, threads=1)

    def search(queries: Vectors, count: int, ef: int) -> NDArray[np.integer]:
        index.expansion_search = ef  # type: ignore[misc]
        return np.asarray(index.search(queries, count, threads=1).keys)

    return search


def with_faiss(images: Vectors) -> Search:
    faiss.omp_set_num_threads(1)
    index = faiss.IndexHNSWFlat(PIXELS, M, faiss.METRIC_INNER_PRODUCT)
    index.hnsw.efConstruction = EF_CONSTRUCTION
    index.add(images)

    def search(queries: Vectors, count: int, ef: int) -> NDArray[np.integer]:
        index.hnsw.efSearch = ef
        return np.asarray(index.search(queries, count)[1])

    return search


def main() -> None:
    folder = Path(sys.argv[1])
    image_count, query_count, count, *efs = map(int, sys.argv[2:])
    images, queries = read(folder, "train", image_count), read(folder, "t10k", query_count)
    for name, build in [
        ("hnswlib", with_hnswlib),
        ("usearch", with_usearch),
        ("faiss", with_faiss),
    ]:
        search, runs = build(images), []
        for ef in efs:
            start = time.process_time()
            found = search(queries, count, ef)
            runs.append((time.process_time() - start, found.tolist()))
        print(json.dumps({"name": name, "runs": runs}))


if __name__ == "__main__":
    main()
