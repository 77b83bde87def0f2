"""The options that describe the tester, which all calls on drapes share."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, File, Query, UploadFile

from muslin.drape.tester import CUSICK, Tester, make_tester


@dataclass
class _TesterOptions:
    specimen: Annotated[float | None, Query(description="The specimen's diameter in mm; usually 300.")] = None
    disk: Annotated[float | None, Query(description="The disk's diameter in mm; usually 180.")] = None
    mm_per_pixel: Annotated[float | None, Query(description="The picture's scale.")] = None
    camera_distance: Annotated[float | None, Query(description="From the lens to the disk, in mm.")] = None
    disk_picture: Annotated[UploadFile | None, File(description="The bare disk, for the scale.")] = None
    specimen_picture: Annotated[UploadFile | None, File(description="The flat specimen, for the scale.")] = (
        None
    )

    @property
    def is_given(self) -> bool:
        return any(option is not None for option in vars(self).values())

    def make(self, default: Tester = CUSICK) -> Tester:
        """The tester that the options describe. What they leave out comes from `default`."""
        return make_tester(
            self.specimen,
            self.disk,
            self.mm_per_pixel,
            disk_picture=self.disk_picture.file.read() if self.disk_picture else None,
            specimen_picture=self.specimen_picture.file.read() if self.specimen_picture else None,
            camera_distance=self.camera_distance,
            default=default,
        )


TesterOptions = Annotated[_TesterOptions, Depends()]
