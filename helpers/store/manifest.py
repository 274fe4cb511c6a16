"""The Store Authority Manifest: which generation of the store is in force after a migration."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from ..reasons import Reason, Refusal
from ..values import Ref, Value, digest
from .files import write_whole


class MigrationReceipt(Value):
    run_ref: Ref
    generation_ref: Ref
    disposition_counts: dict[str, int]
    at: float


class Manifest(Value):
    format: Literal["a0.store-authority-manifest.v2"] = "a0.store-authority-manifest.v2"
    revision: int
    migration_receipt: MigrationReceipt
    migration_receipt_digest: Ref

    @property
    def generation(self) -> str:
        return self.migration_receipt.generation_ref


class _Original(BaseModel):
    format: Literal["a0.store-authority-manifest.v1"] = Field(alias="schema")


def read_manifest(path: Path) -> Manifest | None:
    """None before our cutover. The original plugin's manifest selects one of its own stores, not ours."""
    try:
        saved = path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    try:
        if b'"schema"' in saved and _Original.model_validate_json(saved):
            return None
        manifest = Manifest.model_validate_json(saved)
    except ValidationError:
        raise Refusal(Reason.MANIFEST_INVALID) from None
    if manifest.migration_receipt_digest != digest(manifest.migration_receipt.canonical()):
        raise Refusal(Reason.MANIFEST_INVALID)
    return manifest


def write_manifest(path: Path, revision: int, receipt: MigrationReceipt) -> None:
    bound = digest(receipt.canonical())
    manifest = Manifest(revision=revision, migration_receipt=receipt, migration_receipt_digest=bound)
    write_whole(path, manifest.canonical().encode())
