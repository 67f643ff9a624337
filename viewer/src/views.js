// The three ways to look: round the room, straight down, and from where the sensor stood.
import { Box3, MOUSE, OrthographicCamera, PerspectiveCamera, TOUCH, Vector3 } from "three";
import { OrbitControls } from "three/addons/controls/OrbitControls.js";
import { cellOf } from "./room.js";

const UP = new Vector3(0, 0, 1);
const ELEVATION = 0.66; // radians
const ORBIT_TANGENT = 0.27; // of half the field of view
const FILL = 0.84; // of the canvas, clear of the buttons

export class Views {
  constructor(room, canvas, onChange) {
    Object.assign(this, { room, canvas, onChange });
    this.eye = new Vector3(...room.worldFromCamera.map((row) => row[3]));
    const origin = new Vector3(...room.origin);
    const sample = room.occupied.filter((_, n) => n % 7 === 0);
    this.content = sample.map((index) =>
      new Vector3(...cellOf(room, index)).addScalar(0.5).multiplyScalar(room.voxelSize).add(origin),
    );
    this.content.push(this.eye.clone().addScalar(0.3), this.eye.clone().setZ(0).addScalar(-0.3));
    this.bounds = new Box3().setFromPoints(this.content);
  }

  /** `name` is orbit, top or camera. */
  choose(name) {
    this.controls?.dispose();
    this.name = name;
    this.moved = false;
    const { camera, target, settings } = this[`${name}View`](this.canvas.clientWidth / this.canvas.clientHeight || 1);
    this.camera = camera;
    this.controls = Object.assign(new OrbitControls(camera, this.canvas), settings, { target });
    this.controls.listenToKeyEvents(this.canvas);
    this.controls.update();
    this.controls.addEventListener("change", this.onChange);
    this.controls.addEventListener("start", () => (this.moved = true));
    this.onChange();
  }

  resize() {
    if (!this.moved) return this.choose(this.name);
    const { camera } = this;
    camera.aspect = this.canvas.clientWidth / this.canvas.clientHeight || 1;
    if (camera.isOrthographicCamera) [camera.left, camera.right] = [-camera.top * camera.aspect, camera.top * camera.aspect];
    camera.updateProjectionMatrix();
    this.onChange();
  }

  orbitView(aspect) {
    const { azimuth } = this.room;
    const forward = new Vector3(Math.cos(azimuth), Math.sin(azimuth), -Math.tan(ELEVATION)).normalize();
    const right = forward.clone().cross(UP).normalize();
    const up = right.clone().cross(forward);
    const target = this.bounds.getCenter(new Vector3());
    target.z -= 0.12 * (this.bounds.max.z - this.bounds.min.z); // the top is mostly cut away
    let distance = 1;
    for (const point of this.content) {
      const from = point.clone().sub(target);
      const spread = Math.max(Math.abs(from.dot(right)) / aspect / 0.95, Math.abs(from.dot(up)) / FILL);
      distance = Math.max(distance, spread / ORBIT_TANGENT - from.dot(forward));
    }
    const camera = perspective(ORBIT_TANGENT, aspect, target.clone().addScaledVector(forward, -distance));
    return { camera, target, settings: { maxPolarAngle: Math.PI / 2, minDistance: 0.5, maxDistance: 5 * distance } };
  }

  topView(aspect) {
    const size = this.bounds.getSize(new Vector3());
    const half = Math.max(size.x / aspect, size.y) / 2 / FILL;
    const camera = new OrthographicCamera(-half * aspect, half * aspect, half, -half, 0.1, 200);
    const target = this.bounds.getCenter(new Vector3());
    camera.position.copy(target).setZ(50);
    const settings = {
      enableRotate: false,
      mouseButtons: { LEFT: MOUSE.PAN, MIDDLE: MOUSE.DOLLY, RIGHT: MOUSE.PAN },
      touches: { ONE: TOUCH.PAN, TWO: TOUCH.DOLLY_PAN },
    };
    return { camera, target, settings };
  }

  cameraView(aspect) {
    const [across, high] = this.room.fieldOfView ?? [0.7, 0.7];
    const camera = perspective(Math.max(high, across / aspect), aspect, this.eye);
    const forward = new Vector3(...this.room.worldFromCamera.map((row) => row[2]));
    // Orbiting a point a centimetre ahead is turning one's head.
    const target = this.eye.clone().addScaledVector(forward, 0.01);
    return { camera, target, settings: { enablePan: false, enableZoom: false, rotateSpeed: -0.3 } };
  }
}

function perspective(tangent, aspect, position) {
  const camera = new PerspectiveCamera((360 / Math.PI) * Math.atan(tangent), aspect, 0.05, 400);
  camera.up.copy(UP);
  camera.position.copy(position);
  return camera;
}
