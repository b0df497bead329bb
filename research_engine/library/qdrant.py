"""Vectors in Qdrant, one collection for each library."""

import contextlib
import os
import threading
from collections.abc import Iterator, Sequence

from qdrant_client import QdrantClient, models
from qdrant_client.http.exceptions import ApiException

from research_engine.core.connections import split_credentials, tls_context
from research_engine.core.errors import ServiceError
from research_engine.inference.embedders import Vectors

POINTS_A_CALL = 500


class QdrantVectors:
    def __init__(self, url: str, key: str | None, library: str) -> None:
        """A folder in place of a URL means the client's local mode."""
        self._local = os.path.isabs(url)
        self.name, headers = (url, {}) if self._local else split_credentials(url)
        self._collection = f"research_engine_{library}"
        self._lock = threading.Lock()
        with self._talking():
            if self._local:
                self._client = QdrantClient(path=url, force_disable_check_same_thread=True)
            else:
                self._client = QdrantClient(
                    url=self.name,
                    port=None,
                    api_key=key,
                    headers=headers,
                    check_compatibility=False,
                    trust_env=False,
                    verify=tls_context(),
                )

    def put(self, document: int, chunks: Sequence[int], vectors: Vectors) -> None:
        """The old ones go last, so that a fault leaves it with some."""
        with self._talking():
            if len(chunks) and not self._client.collection_exists(self._collection):
                shape = models.VectorParams(size=vectors.shape[1], distance=models.Distance.COSINE)
                self._client.create_collection(self._collection, shape)
                if not self._local:
                    self._client.create_payload_index(
                        self._collection, "document", models.PayloadSchemaType.INTEGER
                    )
            for first in range(0, len(chunks), POINTS_A_CALL):
                ids = list(chunks[first : first + POINTS_A_CALL])
                batch = {"ids": ids, "vectors": vectors[first : first + POINTS_A_CALL].tolist()}
                points = models.Batch.model_validate(
                    batch | {"payloads": [{"document": document}] * len(ids)}
                )
                self._client.upsert(self._collection, points)
            if self._client.collection_exists(self._collection):
                others = models.Filter(
                    must=[_among([document])], must_not=[models.HasIdCondition(has_id=list(chunks))]
                )
                self._client.delete(self._collection, others)

    def drop(self, documents: Sequence[int]) -> None:
        with self._talking():
            if documents and self._client.collection_exists(self._collection):
                self._client.delete(self._collection, _among(documents))

    def clear(self) -> None:
        with self._talking():
            self._client.delete_collection(self._collection)

    def nearest(self, vector: Vectors, documents: Sequence[int], limit: int) -> list[tuple[int, float]]:
        with self._talking():
            if not (documents and self._client.collection_exists(self._collection)):
                return []
            found = self._client.query_points(
                self._collection,
                vector.tolist(),
                query_filter=_among(documents),
                limit=limit,
                with_payload=False,
            )
        return [(int(point.id), point.score) for point in found.points]

    def close(self) -> None:
        self._client.close()

    @contextlib.contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (ApiException, RuntimeError, OSError) as error:
            why = " ".join(str(error).split())[:150]
            raise ServiceError(
                f"Qdrant at {self.name} failed ({why}). Start it, or unset QDRANT_URL."
            ) from None


def _among(documents: Sequence[int]) -> models.Filter:
    return models.Filter(
        must=[models.FieldCondition(key="document", match=models.MatchAny(any=list(documents)))]
    )
