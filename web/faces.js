// Crop Head: the faces that it found, numbered. A click picks one.

import { addPanel, address, button, element, frame, onChange, onOutput, picture, place } from "./panel.js";

export function addFacePicker(node) {
  const choice = node.widgets.find((widget) => widget.name === "face");
  const photo = picture();
  const faces = element("div");
  const view = frame("Run to see the faces, then click one.", photo, faces);
  let cropped = 0;

  function mark() {
    [...faces.children].forEach((face, index) => (face.ariaPressed = index + 1 === (choice.value || cropped)));
  }

  function faceButton(box, number, size) {
    const face = button("", `Face ${number}`, () => {
      choice.value = number;
      choice.callback(number);
      node.setDirtyCanvas(true);
    });
    face.append(element("span", { textContent: number }));
    place(face, box, size);
    return face;
  }

  onChange(choice, mark);
  onOutput(node, "hair_faces", ([found]) => {
    photo.src = address(found.photo);
    cropped = found.face;
    faces.replaceChildren(...found.boxes.map((box, index) => faceButton(box, index + 1, found.size)));
    view.shape(...found.size);
    view.ready();
    mark();
  });
  addPanel(node, "faces", [view.room], { getMinHeight: () => 200 });
}
