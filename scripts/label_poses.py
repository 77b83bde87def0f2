"""Label the keypoints in each training photo with MediaPipe's pose model.

MediaPipe pins older libraries than Muslin, so this runs in an environment of its own:

    pip install mediapipe==0.10.21
    python scripts/label_poses.py DATA LABELS/poses.json
"""

import json
import sys
from pathlib import Path

import mediapipe
import numpy as np
from PIL import Image

# Shoulders, elbows, wrists, hips, knees and ankles: the person's right, then left.
KEYPOINTS = (12, 11, 14, 13, 16, 15, 24, 23, 26, 25, 28, 27)


def main(data: Path, output: Path) -> None:
    model = mediapipe.solutions.pose.Pose(static_image_mode=True)
    poses = {}
    # Street photos whose number ends in 1 are the test split.
    for path in sorted([*data.glob("parsing/photo/*[!1].jpg"), *data.glob("people/*.jpg")]):
        photo = np.array(Image.open(path).convert("RGB"))
        if found := model.process(photo).pose_landmarks:
            marks = [found.landmark[index] for index in KEYPOINTS]
            keypoints = [[m.x * photo.shape[1], m.y * photo.shape[0], m.visibility] for m in marks]
            poses[path.relative_to(data).as_posix()] = np.round(keypoints, 2).tolist()
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text(json.dumps(poses))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
