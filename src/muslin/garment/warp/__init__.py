"""Step two: masks and keypoints -> the flat outline, and where each flat point lies in the photo."""
