// A drape in 3D, to turn by dragging or with the arrow keys.
// It is drawn pixel by pixel, since lab computers and remote desktops often have no WebGL.

import { h } from "./view.js";

const SIDE = 640;
const CLOTH = [150, 166, 222];
const LIGHT = [-0.4, 0.5, 0.77];

const shown = new WeakMap();

export function viewer(mesh) {
  const rendered = (canvas) => shown.get(canvas) === mesh || attach(canvas, mesh);
  const ariaLabel = "The drape in 3D. Drag, or use the arrow keys, to turn it.";
  return h("canvas", { width: SIDE, height: SIDE, tabIndex: 0, role: "img", ariaLabel, title: "Drag to turn it", rendered });
}

function attach(canvas, mesh) {
  const { vertices, faces } = mesh;
  shown.set(canvas, mesh);
  const normals = smoothNormals(vertices, faces);
  let [turn, tilt, due] = [0, 1.0, false];

  function move(right, down) {
    turn += right;
    tilt = Math.min(Math.PI, Math.max(0, tilt - down));
    if (due) return;
    due = true;
    requestAnimationFrame(() => {
      due = false;
      draw(canvas, vertices, faces, normals, turn, tilt);
    });
  }

  canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
  canvas.onpointermove = (event) => event.buttons && move(event.movementX / 90, event.movementY / 90);
  canvas.onkeydown = (event) => {
    const step = { ArrowLeft: [-0.2, 0], ArrowRight: [0.2, 0], ArrowUp: [0, -0.2], ArrowDown: [0, 0.2] }[event.key];
    if (step) move(...step);
    return !step;
  };
  draw(canvas, vertices, faces, normals, turn, tilt);
}

function smoothNormals(vertices, faces) {
  const normals = new Float32Array(vertices.length);
  for (let face = 0; face < faces.length; face += 3) {
    const [a, b, c] = [0, 1, 2].map((corner) => 3 * faces[face + corner]);
    for (let axis = 0; axis < 3; axis++) {
      const [i, j] = [(axis + 1) % 3, (axis + 2) % 3];
      const part =
        (vertices[b + i] - vertices[a + i]) * (vertices[c + j] - vertices[a + j]) -
        (vertices[b + j] - vertices[a + j]) * (vertices[c + i] - vertices[a + i]);
      for (const corner of [a, b, c]) normals[corner + axis] += part;
    }
  }
  return normals;
}

function draw(canvas, vertices, faces, normals, turn, tilt) {
  const [cos, sin, up, back] = [Math.cos(turn), Math.sin(turn), Math.sin(tilt), Math.cos(tilt)];
  const turned = (x, y, z) => [x * cos - y * sin, (x * sin + y * cos) * back + z * up, z * back - (x * sin + y * cos) * up];
  let [reach, lowest] = [0, 0];
  for (let at = 0; at < vertices.length; at += 3) {
    reach = Math.max(reach, Math.hypot(vertices[at], vertices[at + 1]));
    lowest = Math.min(lowest, vertices[at + 2]);
  }
  const zoom = (0.46 * SIDE) / Math.hypot(reach, lowest / 2);
  const points = [];
  for (let at = 0; at < vertices.length; at += 3) {
    const [x, y, z] = turned(vertices[at], vertices[at + 1], vertices[at + 2] - lowest / 2);
    const normal = turned(normals[at], normals[at + 1], normals[at + 2]);
    const facing = normal.reduce((sum, part, axis) => sum + part * LIGHT[axis], 0) / (Math.hypot(...normal) || 1);
    points.push({ x: SIDE / 2 + x * zoom, y: SIDE / 2 - y * zoom, z, facing });
  }

  const image = new ImageData(SIDE, SIDE);
  const nearest = new Float32Array(SIDE * SIDE).fill(-Infinity);
  for (let face = 0; face < faces.length; face += 3) {
    const [a, b, c] = [points[faces[face]], points[faces[face + 1]], points[faces[face + 2]]];
    const area = (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
    if (!area) continue;
    const [right, bottom] = [Math.max(a.x, b.x, c.x), Math.max(a.y, b.y, c.y)];
    for (let y = Math.ceil(Math.min(a.y, b.y, c.y)); y <= bottom; y++) {
      for (let x = Math.ceil(Math.min(a.x, b.x, c.x)); x <= right; x++) {
        const ofB = ((x - a.x) * (c.y - a.y) - (y - a.y) * (c.x - a.x)) / area;
        const ofC = ((b.x - a.x) * (y - a.y) - (b.y - a.y) * (x - a.x)) / area;
        const ofA = 1 - ofB - ofC;
        const [z, pixel] = [ofA * a.z + ofB * b.z + ofC * c.z, y * SIDE + x];
        if (Math.min(ofA, ofB, ofC) < -1e-6 || z <= nearest[pixel]) continue;
        nearest[pixel] = z;
        // The screen's y runs down, so the cloth's outer side has a negative area. Its inner side is darker.
        const lit = (ofA * a.facing + ofB * b.facing + ofC * c.facing) * -Math.sign(area);
        const shade = (area < 0 ? 1 : 0.7) * (0.58 + 0.52 * lit);
        for (let channel = 0; channel < 3; channel++) image.data[4 * pixel + channel] = CLOTH[channel] * shade;
        image.data[4 * pixel + 3] = 255;
      }
    }
  }
  canvas.getContext("2d").putImageData(image, 0, 0);
}
