"""The shapes of the API's answers, from which its OpenAPI description is made."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

Picture = Annotated[str, Field(description="A data: URL.")]
Box = Annotated[
    tuple[float, float, float, float],
    Field(description="Left, top, width and height, as shares of the photo."),
]


class Failure(BaseModel):
    error: str = Field(description="The cause, then the remedy.")


class Garment(BaseModel):
    category: str
    kind: str = Field(description="A finer word, such as hoodie.")
    confidence: float = Field(description="The probability that the result is fit to use.")
    box: Box
    inpainted: float = Field(description="The share of the garment that the photo did not show.")
    note: str | None = None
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

    model_config = ConfigDict(extra="allow", allow_inf_nan=False)

    drape_coefficient: float | None = Field(description="From 0 to 1; null without a scale.")
    nodes: int
    fourier: list[float]
    specimen_mm: float
    disk_mm: float
    mm_per_pixel: float | None
    camera_distance_mm: float | None = Field(description="Of the camera that was taken out, if one was.")
    camera_tilt_deg: float | None
    doubtful: bool = Field(description="Whether the outline should be checked by eye. The note says why.")
    note: str | None = None
    annotated: Picture | None = None


class Report(BaseModel):
    html: str = Field(description="One page to print, which needs no other file.")
    rows: list[dict[str, Any]] = Field(description="One for each reading.")
    lots: list[dict[str, Any]] = Field(description="Each lot's mean, interval and verdict.")


class Place(BaseModel):
    lot: str
    specimen: str | None
    side: str | None


class Entry(BaseModel):
    name: str
    title: str = Field(description="The shop's own title, else the name.")
    path: str | None = Field(description="Its picture's file name, with none of the server's folders.")
    details: dict[str, str] = Field(description="The library's own columns.")
    preview: Picture | None


class Match(Entry):
    score: float = Field(description="Higher is more alike.")
    close: bool | None = Field(
        description="Whether it may well be the very thing; null where that is unknown."
    )


class Seen(BaseModel):
    """What was found in the query's picture."""

    garment: str | None = None
    category: str | None = None
    box: Box | None = None
    note: str | None = None


class Matches(Seen):
    matches: list[Match] = Field(description="Best first.")


class Found(Matches):
    garments: list[Matches] | None = Field(
        None, description="With garment=all: each one, the main one first."
    )


class Described(Seen):
    vector: list[float]


class Product(BaseModel):
    name: str
    title: str
    variants: list[dict[str, str]]
    pictures: list[Entry]


class Deleted(BaseModel):
    name: str
    pictures: int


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
    entries: int = Field(description="How many pictures it holds.")
    products: int = Field(description="How many products or fabrics it holds.")
    columns: list[str]
    numeric_columns: list[str]
    reads_text: bool = Field(description="Whether it can be searched by words.")
    tester: Tester | None


class Status(BaseModel):
    version: str
    max_upload_bytes: int
    libraries: list[Library]
    unavailable: dict[str, str] = Field(description="What is wrong with each library that cannot be opened.")


class Health(BaseModel):
    status: Literal["ok"]
