"""The shapes of the API's answers, from which its OpenAPI description is made."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Picture = Annotated[str, Field(description="A data: URL.")]


class Failure(BaseModel):
    error: str = Field(description="The cause, then the remedy.")


class Garment(BaseModel):
    category: str
    confidence: float
    picture: Picture
    mask: Picture | None = Field(description="White where the cloth was inpainted rather than seen.")


class Flattened(BaseModel):
    garments: list[Garment]


class Surface(BaseModel):
    vertices: list[float] = Field(description="x, y and z of each vertex in turn, in millimetres with z up.")
    faces: list[int] = Field(description="Three vertex numbers for each triangle.")


class Filled(BaseModel):
    picture: Picture
    mm_per_pixel: float
    note: str | None
    mesh: Surface | None


class Measured(BaseModel):
    """All the indicators that `muslin measure --json` prints."""

    model_config = ConfigDict(extra="allow")

    drape_coefficient: float | None = Field(description="From 0 to 1; null without a scale.")
    nodes: int
    note: str | None = None
    annotated: Picture | None = None


class Match(BaseModel):
    name: str
    path: str | None = Field(description="The name of its picture's file, with none of the server's folders.")
    score: float
    details: dict[str, str] = Field(description="The library's own columns.")
    preview: Picture | None


class Found(BaseModel):
    matches: list[Match] = Field(description="Best first.")
    note: str | None


class Tester(BaseModel):
    specimen_mm: float
    disk_mm: float
    mm_per_pixel: float | None
    camera_distance_mm: float | None
    picture_size: tuple[int, int] | None = Field(
        description="Of the reference picture, if one gave the scale."
    )


class Library(BaseModel):
    name: str
    kind: Literal["garments", "fabrics"]
    entries: int
    columns: list[str]
    tester: Tester | None


class Status(BaseModel):
    version: str
    max_upload_bytes: int
    libraries: list[Library]
    unavailable: dict[str, str] = Field(description="What is wrong with each library that cannot be opened.")


class Health(BaseModel):
    status: Literal["ok"]
