"""Each platform's export, with the headings and the conventions of its own samples."""

import pytest

from muslin.catalogue import REPEATABLE, find_pictures, read_export
from muslin.tables import read_table

RED, BACK, BLUE = (f"https://shop.example/{name}.jpg" for name in ("red", "back", "blue"))
EXPORTS = {
    "Magento": f"""sku,store_view_code,product_type,categories,name,price,base_image,additional_images,\
additional_attributes,configurable_variations
T-R-S,,simple,Default Category/Tees,Tee-S-Red,10,{RED},{BACK},"size=S,color=Red,cost=3",
T-R-L,,simple,Default Category/Tees,Tee-L-Red,12,{RED},,"size=L,color=Red",
T-B-S,,simple,Default Category/Tees,Tee-S-Blue,30,{BLUE},,"size=S,color=Blue",
T,de,configurable,,Hemd,,,,,
T,,configurable,"Default Category/Tees,Default Category",T&#101;e,10,{RED},,,\
"sku=T-R-S,size=S,color=Red|sku=T-R-L,size=L,color=Red|sku=T-B-S,size=S,color=Blue"
""",
    "Shopify": f"""Handle,Title,Type,Option1 Name,Option1 Value,Option2 Name,Option2 Value,Variant Price,\
Image Src,Variant Image,Cost per item
T,Tee,Tees,Color,Red,Size,S,10,{RED},{RED},3
T,,,,Red,,L,12,{BACK},,3
T,,,,Blue,,S,30,{BLUE},{BLUE},3
""",
    "Shopify (new)": f"""Title,URL handle,Type,Option1 name,Option1 value,Option2 name,Option2 value,Price,\
Cost per item,Product image URL,Image position,Variant image URL
Tee,T,Tees,Color,Red,Size,S,10,3,{RED},1,{RED}
,T,,,Red,,L,12,3,{BLUE},2,{RED}
,T,,,Blue,,S,30,3,,,{BLUE}
,T,,,,,,,,{BACK},3,
""",
    "WooCommerce": f"""ID,Type,SKU,Name,Regular price,Categories,Images,Parent,Attribute 1 name,\
Attribute 1 value(s),Attribute 2 name,Attribute 2 value(s)
7,variable,T,Tee,,Clothing > Tees,"{RED}, {BACK}, {BLUE}",,Color,"Red, Blue",Size,"S, L"
8,variation,,Tee - Red S,10,,{RED},id:7,Color,Red,Size,S
9,variation,,Tee - Red L,12,,,id:7,Color,Red,Size,L
10,variation,T-B,Tee - Blue S,30,,{BLUE},T,Color,Blue,Size,S
""",
    "Google Merchant": f"""id\titem_group_id\ttitle\tprice\tcolor\tsize\timage_link\tadditional_image_link\t\
additional_image_link\tproduct_type\tcost_of_goods_sold
1\tT\tTee\t10 USD\tRed\tS\t{RED}\t{RED},{RED}\t{BACK}\tClothing > Tees\t3 USD
2\tT\tTee\t12 USD\tRed\tL\t{RED}\t\t\tClothing > Tees\t3 USD
3\tT\tTee\t30 USD\tBlue\tS\t{BLUE}\t\t\tClothing > Tees\t3 USD
""",
}


@pytest.mark.parametrize("platform", EXPORTS)
def test_every_platform_gives_the_same_product_and_never_its_cost(platform):
    catalogue = read_export(read_table(EXPORTS[platform].encode(), repeatable=REPEATABLE))
    [product] = catalogue.products
    assert (catalogue.platform, product.name) == (platform.removesuffix(" (new)"), "T")
    assert (product.category, set(product.pictures)) == ("tees", {RED, BACK, BLUE})
    cells = [{column.lower(): text for column, text in variant.cells.items()} for variant in product.variants]
    assert [(c["title"], c["color"], c["size"], c["price"][:2]) for c in cells] == [
        ("Tee", "Red", "S", "10"),
        ("Tee", "Red", "L", "12"),
        ("Tee", "Blue", "S", "30"),
    ]
    assert [variant.pictures[0] for variant in product.variants] == [RED, RED, BLUE]
    assert not [column for own in cells for column in own if "cost" in column]


def test_a_variation_that_leaves_an_attribute_empty_is_sold_in_each_value():
    export = EXPORTS["WooCommerce"].replace("Blue,Size,S\n", "Blue,Size,\n")
    [product] = read_export(read_table(export.encode())).products
    assert [v.cells["Size"] for v in product.variants if v.cells["Color"] == "Blue"] == ["S", "L"]


def test_magentos_sample_shop_is_read_whole_but_for_the_one_file_that_it_lacks(data, tmp_path):
    catalogue = read_export(read_table(data / "shop/products.csv"))
    files, missing = find_pictures(catalogue, data / "shop", (), tmp_path)
    assert (len(catalogue.products), list(missing)) == (75, ["/w/b/wb01-black-0.jpg"])
    for product in catalogue.products:
        for variant in product.variants:
            code = f"{product.name}-{variant.cells['color']}".lower()
            assert next(files[p] for p in variant.pictures if p in files).name.startswith(code)
