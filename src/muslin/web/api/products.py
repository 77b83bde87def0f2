"""Read, add, change and delete a library's products."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, Form, HTTPException, Path, Query, Request

from muslin.library import Entry, Library, Product
from muslin.web import answers
from muslin.web.api.media import Pictures, data_url, from_json
from muslin.web.libraries import Chosen

router = APIRouter(prefix="/api/products")

Name = Annotated[str, Path(min_length=1, description="The product's exact name.")]
Columns = dict[str, str | int | float | None]


def _check_writable(request: Request) -> None:
    if not request.app.state.writable:
        raise HTTPException(403, "this server changes no library. Start it as writable, with a token.")


WRITES = [Depends(_check_writable)]


def entry_fields(library: Library, entry: Entry, previews: bool) -> dict[str, Any]:
    """What a client may see of a stored picture."""
    return {
        "name": entry.name,
        "title": entry.title,
        "path": entry.path.name.encode(errors="replace").decode() if entry.path else None,
        "details": entry.details,
        "preview": data_url(library.preview(entry.id) or b"") if previews else None,
    }


def _answer(library: Library, product: Product, previews: bool = False) -> answers.Product:
    pictures = [answers.Entry(**entry_fields(library, entry, previews)) for entry in product.pictures]
    return answers.Product(
        name=product.name, title=product.title, variants=list(product.variants), pictures=pictures
    )


@router.get("/{name:path}")
def get_product(
    name: Name,
    library: Chosen,
    previews: Annotated[bool, Query(description="Also give its small pictures.")] = False,
) -> answers.Product:
    """A product's variants and pictures."""
    return _answer(library, library.product(name), previews)


@router.put("/{name:path}", dependencies=WRITES)
def put_product(
    name: Name,
    library: Chosen,
    picture: Pictures = None,
    details: Annotated[
        str | None, Form(description="A JSON object of columns, which are set on every variant.")
    ] = None,
    variants: Annotated[
        str | None, Form(description="A JSON list of such objects, one for each variant.")
    ] = None,
) -> answers.Product:
    """Add a product, or replace its pictures or its variants. What the call leaves out stays as it is."""
    product = library.put(
        name,
        [upload.file.read() for upload in picture] if picture else None,
        from_json("details", details, Columns),
        variants=from_json("variants", variants, list[Columns]),
    )
    return _answer(library, product)


@router.patch("/{name:path}", dependencies=WRITES)
def change_product(name: Name, library: Chosen, details: Annotated[Columns, Body()]) -> answers.Product:
    """Set the columns of a JSON object on every variant of a product. A null clears one."""
    return _answer(library, library.put(name, None, details))


@router.delete("/{name:path}", dependencies=WRITES)
def delete_product(name: Name, library: Chosen) -> answers.Deleted:
    """Take a product out of the library. Its picture files stay."""
    return answers.Deleted(name=name, pictures=len(library.delete(name)))
