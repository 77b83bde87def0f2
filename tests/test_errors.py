import pytest

from muslin.cli.wording import with_flags
from muslin.errors import MuslinError, UsageError, naming


def test_the_command_words_options_as_its_flags():
    message = (
        "Give `mm_per_pixel` or `specimen_mm`, `garment=top`, `raw=True`, `output=a b`; run `muslin fit`."
    )
    assert (
        with_flags(message)
        == "Give --mm-per-pixel or --specimen, --garment top, --raw, -o a b; run `muslin fit`."
    )


@pytest.mark.parametrize(
    ("raised", "asked", "kind"),
    [(MuslinError, None, MuslinError), (UsageError, None, UsageError), (MuslinError, UsageError, UsageError)],
)
def test_an_error_is_named_and_keeps_its_kind_unless_asked(raised, asked, kind):
    with pytest.raises(MuslinError) as caught, naming("a.csv", asked):
        raise raised("it is empty.")
    assert (caught.type, str(caught.value)) == (kind, "a.csv: it is empty.")
