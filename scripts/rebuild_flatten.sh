#!/usr/bin/env bash
# Rebuild segment.onnx, flatten.onnx and retouch.onnx. Run it again to carry on after a stop.
#
# Usage: scripts/rebuild_flatten.sh DATA CLOTHING [WORK]
set -euo pipefail
data=$1 clothing=$2 work=${3:-build/flatten}
root=$(dirname "$0")/..

if [ ! -f "$work/labels/poses.json" ]; then
  python -m venv "$work/mediapipe"
  "$work/mediapipe/bin/pip" install --quiet mediapipe==0.10.21
  "$work/mediapipe/bin/python" "$root/scripts/label_poses.py" "$data" "$work/labels/poses.json"
fi

# A first segmenter learns from the street and home photos, and then helps to label the photos of people.
if [ ! -f "$work/first.onnx" ]; then
  python -m muslin.training.garment.labelling "$data" "$clothing" "$work/labels"
  muslin train segmenter "$work/labels" -o "$work/first"
  cp "$work/first/model.onnx" "$work/first.onnx"
fi
python -m muslin.training.garment.labelling "$data" "$clothing" "$work/labels" "$work/first.onnx"
muslin train segmenter "$work/labels" -o "$work/segment" --from "$work/first.onnx" --seed 1 --steps 3300 \
  --set views=6 --set frozen_blocks=8 --set backbone_rate=0.05 --set optimizer.learning_rate=0.001 \
  --set shares.people=0.3
muslin train flatten-synthetic "$work/labels" -o "$work/flatten" --steps 16000
muslin train retoucher "$work/labels" -o "$work/retouch"

for name in segment flatten retouch; do
  cp "$work/$name/model.onnx" "$root/src/muslin/model/weights/$name.onnx"
done
